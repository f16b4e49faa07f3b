"""The public surface as data. `python -m tests.surface` prints it, to record a release's."""

import dataclasses
import inspect
import json
from typing import Literal, get_args, get_origin

import typer

import turnpath
from turnpath.cli.commands import app


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return [
        {"name": p.name, "kind": p.kind.name, "required": p.default is p.empty}
        | ({"default": p.default} if isinstance(p.default, str | int | float | None) else {})
        for p in listed
    ]


def choices(annotation):
    return list(get_args(annotation)) if get_origin(annotation) is Literal else []


def python_surface():
    """Each public function, constructor and method with its parameters, and each attribute."""
    found = {}
    for name in turnpath.__all__:
        thing = getattr(turnpath, name)
        # Such classes come from a function, and users don't construct them.
        is_made_for_users = name in ("Answerer", "Ranker", "Tables", "TurnpathError")
        found[name] = parameters(thing) if callable(thing) and not is_made_for_users else None
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if not member.startswith("_") and inspect.isfunction(value):
                found[f"{name}.{member}"] = parameters(value)
        for field in dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ():
            found[f"{name}.{field.name}"] = None
    return found


def command_surface():
    """Each command's arguments in order, then its flags."""
    return {
        name: [
            {
                "name": p.opts[0] if p.param_type_name == "option" else "ARGUMENT",
                "required": p.required,
                "default": p.default,
                "many": p.multiple or p.nargs == -1,
                "choices": choices(p.type_descriptor.annotation),
            }
            for p in command.params
        ]
        for name, command in typer.main.get_command(app).commands.items()
    }


def leaves(node, key=""):
    if not isinstance(node, dict) or not node:
        return {key: node}
    return {k: v for name in node for k, v in leaves(node[name], f"{key}.{name}").items()}


if __name__ == "__main__":
    surface = {"python": python_surface(), "commands": command_surface()}
    entries = (
        f' "{part}": {{\n' + ",\n".join(f'  "{k}": {json.dumps(v)}' for k, v in own.items()) + "}"
        for part, own in surface.items()
    )
    print("{\n" + ",\n".join(entries) + "\n}")
