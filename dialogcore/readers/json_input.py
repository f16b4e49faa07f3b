"""Reading JSON a value at a time and into pydantic models, with errors that name the place.

The standard library's decoder does the parsing. Streaming parsers give no line numbers, and refuse
the NaN and the half emoji that real exports hold.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.files import check_record_size, read_lines

WINDOW = 2**20
# Files that were joined end to end may each start with a byte-order mark.
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LONGEST_TOKEN = len("-Infinity")
MAX_TURNS = 10_000
MAX_CHARACTERS = 1_000_000
MAX_ID_CHARACTERS = 200

Text = Annotated[str, StringConstraints(max_length=MAX_CHARACTERS)]
Id = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_CHARACTERS)]


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(unique := dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key '{key}' stands twice in one object. Keep one")
    return unique


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


class JsonStream:
    """A window that moves over a JSON file, or over the one `text` that is its line `line`.

    With `counts`, a lone surrogate, which is half of an emoji, becomes U+FFFD and is counted.
    """

    def __init__(
        self, path: Path, counts: Counter[str] | None = None, text: str = "", line: int = 1
    ) -> None:
        self.path, self.counts, self.line = path, counts, line
        self._pieces = iter(()) if text else read_lines(path, WINDOW)
        self._window, self._at, self._column = text, 0, 1

    def peek(self) -> str:
        """Move to the next character that is no space, and give it, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._window, self._at)):
            self._move_to(len(self._window))
            if not self._read_on():
                return ""
        self._move_to(found.start())
        return found[0]

    def value(self) -> Any:
        """Parse the next value."""
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
                break
            except json.JSONDecodeError as error:
                is_open = error.msg.startswith("Unterminated")
                may_be_cut = is_open or error.pos > len(self._window) - _LONGEST_TOKEN
                if not (may_be_cut and self._read_on()):
                    self._move_to(error.pos)
                    raise self._syntax_error(error.msg.removesuffix(" at"), is_open) from None
            except RecursionError:
                raise self._error("is nested too deeply. Correct it") from None
            except ValueError as error:
                raise self._error(str(error)) from None
        if self.counts is not None and _ESCAPED_SURROGATE.search(self._window, self._at, end):
            value = replace_surrogates(value, self.counts)
        self._move_to(end)
        return value

    def whole(self) -> Any:
        """Parse the next value, which must be the last."""
        value = self.value()
        self._require_end()
        return value

    def items(self) -> Iterator[tuple[int, Any]]:
        """Yield each item of the array that `peek` has found, with the line on which it starts."""
        self._move_to(self._at + 1)
        while self.peek() != "]":
            yield self.line, self.value()
            if self.peek() == ",":
                self._move_to(self._at + 1)
            elif self.peek() != "]":
                raise self._syntax_error("Expecting ',' delimiter")
        self._move_to(self._at + 1)
        self._require_end()

    def _require_end(self) -> None:
        if self.peek():
            raise self._error("more follows the JSON's end. Keep one JSON array or object there")

    def _move_to(self, end: int) -> None:
        self.line += self._window.count("\n", self._at, end)
        last_break = self._window.rfind("\n", self._at, end)
        self._column = end - last_break if last_break >= 0 else self._column + end - self._at
        self._at = end

    def _read_on(self) -> bool:
        """Double what is left of the window, so that retrying a long value takes linear time."""
        pieces = [self._window[self._at :]]
        check_record_size(self.path, self.line, len(pieces[0]))
        wanted = max(WINDOW, len(pieces[0]))
        while wanted > 0 and (piece := next(self._pieces, "")):
            pieces.append(piece)
            wanted -= len(piece)
        if pieces[1:]:
            self._window, self._at = "".join(pieces), 0
        return bool(pieces[1:])

    def _syntax_error(self, cause: str, is_open: bool = False) -> TurnpathError:
        if is_open or not _NOT_SPACE.search(self._window, self._at):
            return self._error("the JSON breaks off, so it looks empty or truncated. Copy it again")
        return self._error(
            f"not valid JSON ({cause}) at {self._window[self._at : self._at + 20]!r}. Correct it "
            "there; JSON allows no comments, code fences or trailing commas"
        )

    def _error(self, fault: str) -> TurnpathError:
        return TurnpathError(f"{self.path}: line {self.line}, column {self._column}: {fault}.")


def replace_surrogates(value: Any, counts: Counter[str]) -> Any:
    """Give a value with U+FFFD for each lone surrogate in its texts, which no table can hold."""
    if isinstance(value, str):
        value, replaced = _SURROGATE.subn("\ufffd", value)
        if replaced:
            counts["broken_characters_replaced"] += replaced
    elif isinstance(value, dict):
        return dict(replace_surrogates(pair, counts) for pair in value.items())
    elif isinstance(value, list | tuple):
        return [replace_surrogates(item, counts) for item in value]
    return value


class JsonObject(BaseModel):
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


Form = TypeVar("Form", bound=JsonObject)


def read_json(path: Path, form: type[Form], expected: str) -> Form:
    """Read a whole file into `form`. `expected` describes a good file, for the errors."""
    return validate(path, JsonStream(path).whole(), form, expected)


def stream_records(path: Path, form: type[Form], expected: str) -> Iterator[tuple[str, Form]]:
    """Yield the items of a JSON array one at a time, each after its place in the file."""
    stream, position = JsonStream(path), None
    if stream.peek() != "[":
        stream.value()
        raise TurnpathError(f"{path}: top level: is no JSON array. Expected {expected}.")
    for position, (_, item) in enumerate(stream.items()):
        yield f"[{position}]", validate(path, item, form, expected, f"[{position}]")
    if position is None:
        raise TurnpathError(f"{path}: the array is empty. Expected {expected}.")


def validate(
    path: Path | str, content: Any, form: type[Form], expected: str, place: str = ""
) -> Form:
    """Give `content` as a `form`. `place` is where it stands in the file, if not the whole."""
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
