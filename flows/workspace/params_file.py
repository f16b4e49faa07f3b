"""Reading params.yaml. An unknown key or a bad value is refused with its line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, YAMLError

from dialogcore.errors import TurnpathError, require_known_format, suggest
from dialogcore.plugins import CORPORA, load_plugins
from turnpath.flows.corpora import corpus_kind
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import FORMAT_VERSION, Params
from turnpath.flows.workspace.params_checks import conflicts

# The sections of params.yaml, DVC's own variables, and folders that stand beside the corpora's.
RESERVED_NAMES = {
    *Params.model_fields,
    *("item", "key", "conversations", "features", "fingerprints", "oracle", "reranker"),
}

_Keys = Sequence[int | str]
_Model = TypeVar("_Model", bound=BaseModel)


class _ParamError(Exception):
    """Its arguments are the keys that lead to the value at fault, and the cause."""


def load_params(path: Path = layout.PARAMS) -> Params:
    return parse_params(read_yaml(path), path)


def read_yaml(path: Path) -> Any:
    """Give a workspace file's content, with its comments and line numbers."""
    try:
        return YAML().load(path.read_bytes())
    except FileNotFoundError:
        raise TurnpathError(
            f"{path.absolute()}: not found. Run this in a workspace; `turnpath init DIR` makes one."
        ) from None
    except YAMLError as error:
        raise TurnpathError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None


def is_outdated(content: Any, path: Path = layout.PARAMS) -> bool:
    """Tell whether params have an earlier format, and refuse a later one."""
    version = content.get("format_version", 1) if isinstance(content, dict) else None
    if not isinstance(version, int):
        return False
    require_known_format(path, "workspace", version, FORMAT_VERSION)
    return version < FORMAT_VERSION


def parse_params(content: Any, path: Path = layout.PARAMS) -> Params:
    if is_outdated(content, path):
        raise TurnpathError(f"{path}: is from an earlier Turnpath. Run `turnpath upgrade`.")
    try:
        return _parse(content if isinstance(content, dict) else {})
    except _ParamError as error:
        keys, cause = error.args
    line, node = 1, content
    for key in keys:
        if isinstance(node, dict) and key in node:
            line, node = node.lc.data.get(key, [line - 1])[0] + 1, node[key]  # type: ignore[attr-defined]
    place = ".".join(map(str, keys)) or "top level"
    raise TurnpathError(f"{path}: line {line}: {place}: {cause}")


def _parse(content: dict[Any, Any]) -> Params:
    _load_plugins(content.get("plugins", []))
    settings, sections = {}, {}
    for name, section in content.items():
        kind = section.get("kind", name) if isinstance(section, dict) else None
        if name in Params.model_fields or (kind in (None, name) and name not in CORPORA):
            settings[name] = section
        elif str(kind or name) not in CORPORA:
            raise _ParamError([name, "kind"], CORPORA.unknown(str(kind)))
        elif name in RESERVED_NAMES or not re.fullmatch(r"[a-z0-9][a-z0-9_]*", str(name)):
            cause = "a corpus needs a name of its own, in small letters, digits and _. Rename it."
            raise _ParamError([name], cause)
        else:
            sections[str(name)] = _validated(corpus_kind(kind or name), section, [name])
    params = _validated(Params, settings, [])
    params.sections.update(sections)
    for keys, cause in conflicts(params):
        raise _ParamError(keys.split("."), cause)
    return params


def _load_plugins(modules: Any) -> None:
    if not isinstance(modules, list) or not all(isinstance(name, str) for name in modules):
        raise _ParamError(["plugins"], "must be a list of modules, such as [my_idea], or [].")
    try:
        # An experiment's folder lacks the files that git doesn't track.
        load_plugins(modules, [Path(), layout.local_folder().parent])
    except TurnpathError as error:
        raise _ParamError(["plugins"], str(error)) from None


def _validated(form: type[_Model], content: Any, prefix: _Keys) -> _Model:
    try:
        parsed = form.model_validate(content)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        keys, cause = _describe(min(error.errors(), key=lambda e: e["type"] == "missing"), form)
        raise _ParamError([*prefix, *keys], cause) from None
    for at in _booleans_as_numbers(content, parsed.model_dump(), prefix):
        raise _ParamError(at, "is true or false, but must be a number.")
    return parsed


def _booleans_as_numbers(given: Any, parsed: Any, keys: _Keys) -> Iterator[_Keys]:
    """pydantic takes true for 1, unless it is so strict that it takes no dict for a dataclass."""
    if isinstance(given, bool) and not isinstance(parsed, bool):
        yield keys
    for key, value in given.items() if isinstance(given, dict) else ():
        yield from _booleans_as_numbers(value, parsed.get(key), [*keys, key])


def _describe(fault: ErrorDetails, form: type[BaseModel]) -> tuple[_Keys, str]:
    keys = [key for key in fault["loc"] if key != "[key]"]
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        cause = f"unknown param. {suggest(str(keys[-1]), _known_keys(form, keys[:-1]))}"
        if form is Params and len(keys) == 1 and isinstance(fault["input"], dict):
            cause += " If it is a corpus, add its `kind`."
    elif fault["type"] == "missing":
        cause = "is missing. Add it; `turnpath init` in a new folder shows every key."
    elif fault["type"] == "value_error":
        cause = fault["msg"].removeprefix("Value error, ")
        cause += "" if cause.endswith((".", "?")) else "."
        # A section's range checks start with the key at fault.
        if cause.split()[0] in fault["input"]:
            keys.append(cause.split()[0])
    elif fault["input"] is None and fault["type"] in ("dict_type", "list_type"):
        empty = "{}" if fault["type"] == "dict_type" else "[]"
        cause = f"has no value, and DVC needs one. Write {empty} for none."
    else:
        cause = f"{fault['msg']}, but is {fault['input']!r:.60}."
    return keys, cause


def _known_keys(form: type[BaseModel], place: _Keys) -> list[str]:
    section: Any = form
    for key in place:
        is_mapping = bool(get_args(section))
        section = get_args(section)[1] if is_mapping else section.model_fields[key].annotation
    if is_dataclass(section):
        return [field.name for field in fields(section)]
    return [*section.model_fields, *(CORPORA if section is Params else ())]
