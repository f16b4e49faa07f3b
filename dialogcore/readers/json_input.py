"""Reading a user's text or JSON file into pydantic models, with errors that name the place."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from dialogcore.errors import TurnpathError

MAX_FILE_BYTES = 512 * 2**20
MAX_TURNS = 10_000
MAX_CHARACTERS = 20_000

Text = Annotated[str, StringConstraints(max_length=MAX_CHARACTERS)]
Id = Annotated[str, StringConstraints(min_length=1, max_length=200)]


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
    with _reading(path):
        return validate(path, _parse(path, path.read_bytes()), form, expected)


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


def read_text(path: Path) -> str:
    with _reading(path):
        text = path.read_text(encoding="utf-8-sig")
    if "\0" in text:
        raise TurnpathError(f"{path}: has zero bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text


def json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Each line that is not blank, with its place."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield f"line {number}", _parse(path, line, number)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TurnpathError(
                f"{path}: is over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it."
            )
        yield
    except OSError as error:
        raise TurnpathError(f"{path}: {error.strerror}. Give the path of a file.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise TurnpathError(
            f"{path}: line {line}: is not UTF-8 text. Save the file as UTF-8."
        ) from None


def _parse(path: Path, content: str | bytes, line: int | None = None) -> Any:
    """`line` is that of `content`, in a file that has a JSON object on each."""

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if key in seen:
                raise TurnpathError(
                    f"{path}: {f'line {line}: ' if line else ''}the key '{key}' stands twice in "
                    f"one object, the second time with {value!r:.60}. Keep one."
                )
            seen[key] = value
        return seen

    try:
        return json.loads(content, object_pairs_hook=refuse_repeats)
    except RecursionError:
        raise TurnpathError(f"{path}: is nested too deeply to be a dialogue file.") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            cause = "the file is empty. Copy or download it again"
        elif error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
            fix = "Put each dialogue whole on one line" if line else "Copy or download it again"
            cause = f"the JSON breaks off, so the file looks truncated. {fix}"
        elif error.msg == "Extra data" and not line:
            cause = "more follows the JSON's end. If these are chat JSON Lines, name it .jsonl"
        else:
            cause = f"not valid JSON ({error.msg.removesuffix(' at')}). Correct it there"
        raise TurnpathError(
            f"{path}: line {line or error.lineno}, column {error.colno}: {cause}."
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
