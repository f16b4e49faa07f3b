"""Reading a user's JSON file into a pydantic model, with errors that name the place."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from dialogcore.errors import TurnpathError

MAX_FILE_BYTES = 512 * 2**20
MAX_TURNS = 500
MAX_CHARACTERS = 5_000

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
    return validate(path, _parse(path), form, expected)


def validate(
    path: Path, content: Any, form: type[RecordT], expected: str, place: str = ""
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


def _parse(path: Path) -> Any:
    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if key in seen:
                raise TurnpathError(
                    f"{path}: the key '{key}' stands twice in one object, the second time with "
                    f"{value!r:.60}. Keep one."
                )
            seen[key] = value
        return seen

    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TurnpathError(
                f"{path}: is over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it."
            )
        return json.loads(path.read_bytes(), object_pairs_hook=refuse_repeats)
    except OSError as error:
        raise TurnpathError(f"{path}: {error.strerror}. Give the path of a JSON file.") from None
    except UnicodeDecodeError as error:
        raise TurnpathError(
            f"{path}: byte {error.start:,} is not UTF-8 text. Save the file as UTF-8 JSON."
        ) from None
    except RecursionError:
        raise TurnpathError(f"{path}: is nested too deeply to be a dialogue file.") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            cause = "the file is empty. Copy or download it again"
        elif error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
            cause = "the JSON breaks off, so the file looks truncated. Copy or download it again"
        else:
            cause = f"not valid JSON ({error.msg.removesuffix(' at')}). Correct it there"
        raise TurnpathError(
            f"{path}: line {error.lineno}, column {error.colno}: {cause}."
        ) from None


def _describe(fault: ErrorDetails, content: Any, place: str) -> str:
    missing = fault["type"] == "missing"
    steps = fault["loc"][:-1] if missing else fault["loc"]
    owner, node = _owner(content), content
    for step in steps:
        place += f"[{step}]" if isinstance(step, int) else f".{step}"
        node = node[step] if isinstance(step, int) else _folded(node)[step]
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
    return {key.strip().lower(): value for key, value in given.items()}
