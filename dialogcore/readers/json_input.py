"""Reading a user's text or JSON file into pydantic models, with errors that name the place."""

import gzip
import io
import json
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from dialogcore.errors import TurnpathError

MAX_FILE_BYTES = 512 * 2**20
MAX_TURNS = 10_000
MAX_CHARACTERS = 20_000
MAX_ID_CHARACTERS = 200

Text = Annotated[str, StringConstraints(max_length=MAX_CHARACTERS)]
Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARACTERS)]
_SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]|\xed[\xa0-\xbf]|\0")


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
    return validate(path, parse_json(path, read_bytes(path)), form, expected)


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


def read_bytes(path: Path) -> bytes:
    """Give a file's content, unpacked if it is gzipped."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _too_large(path, "is")
        content = path.read_bytes()
    except OSError as error:
        raise TurnpathError(f"{path}: {error.strerror}. Give the path of a file.") from None
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
    except (EOFError, OSError, zlib.error) as error:
        raise TurnpathError(
            f"{path}: is not a whole gzip file ({error}). Copy or download it again."
        ) from None
    if len(content) > MAX_FILE_BYTES:
        raise _too_large(path, "unpacks to")
    return content


def _too_large(path: Path, verb: str) -> TurnpathError:
    return TurnpathError(
        f"{path}: {verb} over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it."
    )


def decode_text(path: Path, content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error) from None
    if "\0" in text:
        raise TurnpathError(f"{path}: has zero bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text


def _not_utf8(path: Path, error: UnicodeDecodeError, line: int | None = None) -> TurnpathError:
    line = line or error.object[: error.start].count(b"\n") + 1
    return TurnpathError(f"{path}: line {line}: is not UTF-8 text. Save the file as UTF-8.")


def parse_json(
    path: Path, content: bytes, counts: Counter[str] | None = None, line: int | None = None
) -> Any:
    """Give the value of a JSON file or, with its number in `line`, of one line of JSON Lines.

    With `counts`, a lone surrogate, which is half of an emoji, becomes U+FFFD and is counted.
    """

    place = f"{path}: line {line}" if line else path

    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if key in seen:
                raise TurnpathError(
                    f"{place}: the key '{key}' stands twice in one object, "
                    f"the second time with {value!r:.60}. Keep one."
                )
            seen[key] = value
        return seen

    try:
        value = json.loads(content, object_pairs_hook=refuse_repeats)
        if counts is None or not _ENCODED_SURROGATE.search(content):
            return value
        return replace_surrogates(value, counts)
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error, line) from None
    except RecursionError:
        raise TurnpathError(f"{place}: is nested too deeply to be a dialogue file.") from None
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            cause = "the file is empty. Copy or download it again"
        elif "\0" in error.doc or (error.msg == "Extra data" and b"\0" in content):
            cause = "has zero bytes, so it is not UTF-8 text. Save it as UTF-8"
        elif error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
            fix = "Put each dialogue whole on one line" if line else "Copy or download it again"
            cause = f"the JSON breaks off, so the file looks truncated. {fix}"
        elif error.msg == "Extra data" and not line:
            cause = "more follows the JSON's end. In JSON Lines, put each record on one line"
        else:
            cause = (
                f"not valid JSON ({error.msg.removesuffix(' at')}) at "
                f"{error.doc[error.pos : error.pos + 20]!r}. Correct it there; JSON allows no "
                "comments, code fences or trailing commas"
            )
        raise TurnpathError(
            f"{path}: line {line or error.lineno}, column {error.colno}: {cause}."
        ) from None
    except ValueError as error:
        raise TurnpathError(f"{place}: holds a number too long to read ({error}).") from None


def replace_surrogates(value: Any, counts: Counter[str]) -> Any:
    """Give a value with U+FFFD for each lone surrogate in its texts, which no table can hold."""
    if isinstance(value, str):
        value, replaced = _SURROGATE.subn("\ufffd", value)
        if replaced:
            counts["broken_characters_replaced"] += replaced
    elif isinstance(value, dict):
        pairs = (replace_surrogates(pair, counts) for pair in value.items())
        return dict(pairs)
    elif isinstance(value, list | tuple):
        items = [replace_surrogates(item, counts) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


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
