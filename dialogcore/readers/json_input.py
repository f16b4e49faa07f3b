"""Reading a user's JSON file into pydantic models, with errors that name the place."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from dialogcore.errors import TurnpathError
from dialogcore.readers.json_stream import JsonStream

MAX_TURNS = 10_000
MAX_CHARACTERS = 1_000_000
MAX_ID_CHARACTERS = 200

Text = Annotated[str, StringConstraints(max_length=MAX_CHARACTERS)]
Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARACTERS)]


class Record(BaseModel):
    """A JSON object whose keys may come in any letter case. Keys of the user's own are allowed."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        folded = _folded(given)
        if len(folded) < len(given):
            raise ValueError("has two keys that differ only in letter case. Keep one")
        return folded


RecordT = TypeVar("RecordT", bound=Record)


def read_json(path: Path, form: type[RecordT], expected: str) -> RecordT:
    """`expected` describes a good file, to tell the user what to aim for."""
    return validate(path, JsonStream(path).whole(), form, expected)


def stream_records(path: Path, form: type[RecordT], expected: str) -> Iterator[RecordT]:
    """Yield the items of a JSON array, one at a time."""
    stream, position = JsonStream(path), None
    if stream.peek() != "[":
        stream.value()
        raise TurnpathError(f"{path}: top level: is no JSON array. Expected {expected}.")
    for position, (_, item) in enumerate(stream.items()):
        yield validate(path, item, form, expected, f"[{position}]")
    if position is None:
        raise TurnpathError(f"{path}: the array is empty. Expected {expected}.")


def validate(
    path: Path | str, content: Any, form: type[RecordT], expected: str, place: str = ""
) -> RecordT:
    """`place` is where `content` stands in the file, if it is not the whole."""
    try:
        return form.model_validate(content)
    except ValidationError as error:
        first, *others = error.errors()
        more = f" There are {len(others):,} more such faults." if others else ""
        raise TurnpathError(
            f"{path}: {_describe(first, content, place)}. Expected {expected}.{more}"
        ) from None


def _describe(fault: ErrorDetails, content: Any, place: str) -> str:
    missing = fault["type"] == "missing"
    steps = fault["loc"][:-1] if missing else fault["loc"]
    owner, node = _owner(content), content
    for step in steps:
        place += f"[{step}]" if isinstance(step, int) else f".{step}"
        node = node[step] if isinstance(step, int) else _folded(node).get(step)
        owner = _owner(node) or owner
    if missing:
        cause = f"the field '{fault['loc'][-1]}' is missing"
    elif fault["type"] == "model_type":
        cause = f"should be a JSON object, but is {json.dumps(node):.40}"
    else:
        cause = fault["msg"].removeprefix("Value error, ")
    return f"{place.lstrip('.') or 'top level'}{owner}: {cause}"


def _owner(node: Any) -> str:
    for key, name in (("image_id", "video"), ("example-id", "example")):
        if isinstance(node, dict) and key in node:
            return f" ({name} {node[key]})"
    return ""


def _folded(given: dict[str, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in given.items()}
