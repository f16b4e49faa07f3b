"""Options and output that several commands share, and flags that follow from settings' fields."""

import ast
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import wraps
from itertools import pairwise
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from typer import Option

from dialogcore.errors import TurnpathError
from dialogcore.plugins import load_plugins
from dialogcore.readers.options import ReadOptions
from dialogcore.reports.counts import describe_counts

Workers = Annotated[int | None, Option(min=1, help="Worker processes. Default: one for each core.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Reading = Annotated[ReadOptions, "Reading dialogue files"]
Plugins = Annotated[
    list[str] | None,
    Option(
        "--plugin",
        help="A module or .py file that registers your own code. Repeat it for more.",
        callback=lambda modules: load_plugins(modules or ()) or modules,
    ),
]
_LISTS = (tuple[str, ...], tuple[str, ...] | None)


def with_settings_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each of a command's dataclass parameters by a flag for each of its fields.

    A flag's help is the first line of its field's docstring, and a tuple is comma-separated.
    `Annotated[Settings, "Title"]` puts the flags in a panel of that title.
    """
    groups: dict[str, type] = {}
    parameters: list[inspect.Parameter] = []
    for own in inspect.signature(command).parameters.values():
        is_annotated = get_origin(own.annotation) is Annotated
        kind, panel = get_args(own.annotation) if is_annotated else (own.annotation, None)
        if isinstance(kind, type) and is_dataclass(kind):
            groups[own.name] = kind
            parameters += _flags(kind, panel)
        else:
            parameters.append(own.replace(kind=own.KEYWORD_ONLY))

    @wraps(command)
    def run(**arguments: Any) -> None:
        settings = {name: _take_settings(kind, arguments) for name, kind in groups.items()}
        command(**arguments, **settings)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {own.name: own.annotation for own in parameters}
    return run


def _flags(settings: type, panel: str | None) -> Iterator[inspect.Parameter]:
    kinds, helps = get_type_hints(settings), dict(_field_summaries(settings))
    for field in fields(settings):
        name, kind, default = field.name, kinds[field.name], field.default
        if kind in _LISTS:
            kind, default = str | None, ",".join(default or ()) or None  # type: ignore[arg-type]
        # Naming a switch that is off by default keeps typer from adding a --no- form.
        names = [f"--{name.replace('_', '-')}"] if default is False else []
        flag = Option(*names, help=helps.get(name), case_sensitive=False, rich_help_panel=panel)
        yield inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag]
        )


def _field_summaries(settings: type) -> Iterator[tuple[str, str]]:
    """Yield each field's name with its docstring's first line, which only the source keeps."""
    definition: Any = ast.parse(inspect.getsource(settings)).body[0]
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield name, text.splitlines()[0]


def _take_settings(settings: type, arguments: dict[str, Any]) -> Any:
    """Remove a dataclass's flags from `arguments`, and build it from them."""
    kinds, values = get_type_hints(settings), {}
    for field in fields(settings):
        if (value := arguments.pop(field.name)) is not None:
            if kinds[field.name] in _LISTS:
                value = tuple(filter(None, map(str.strip, value.split(","))))
            values[field.name] = value
    try:
        return settings(**values)
    except ValueError as error:
        raise TurnpathError(f"--{str(error).replace('_', '-', 1)}.") from None


def print_counts(counts: Mapping[str, int]) -> None:
    for line in describe_counts(counts):
        print(line)
