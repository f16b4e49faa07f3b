"""The records of a JSON or JSON Lines file."""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import ANSWER, MESSAGES, TEXT, as_fields, snake_case
from dialogcore.readers.common.source import Records, Source
from dialogcore.readers.common.tools import TOOL_FIELDS
from dialogcore.readers.json_input import parse_json

_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\["\]])')
_BOM = b"\xef\xbb\xbf"


def looks_like_json(content: bytes) -> bool:
    return bool(_START.match(content))


def json_records(source: Source, content: bytes) -> Records:
    """Yield an object for each line, or for each item of the file's array."""
    for place, item in _items(source, content):
        with source.checking(place):
            # A bare list can only be a dialogue's messages.
            named = {source.options.messages_field or "messages": item}
            yield place, as_fields(named if isinstance(item, list) else item, source.options)


def _items(source: Source, content: bytes) -> Iterator[tuple[str, Any]]:
    top = list(islice(_lines(content), 2))
    if _is_json_lines([line for _, line in top]):
        for number, line in _lines(content):
            try:
                yield f"line {number}", parse_json(source.path, line, source.counts, number)
            except TurnpathError as error:
                source.reject(str(error).removeprefix(f"{source.path}: "))
        return
    document = source.document = parse_json(source.path, content, source.counts)
    if _is_one_chat(document, source):
        yield f"line {top[0][0]}", document
    elif not isinstance(document, dict):
        items = document if isinstance(document, list) else [document]
        yield from _placed(items, "", content)
    elif key := _wrapped_list(document, source):
        yield from _placed(document[key], key, b"")
    elif _is_keyed_by_id(document, source):
        for key, item in document.items():
            record = item if isinstance(item, dict) else {"messages": item}
            yield f"[{key!r}]", {"id": key} | record
    else:
        yield f"line {top[0][0]}", document


def _placed(items: list[Any], key: str, content: bytes) -> Iterator[tuple[str, Any]]:
    """Name an item by its index and, in an array that spans several lines, by its line."""
    text = content.decode("utf-8-sig", "replace") if b"\n" in content.strip() else ""
    if "\0" in text or not text.lstrip().startswith("["):
        yield from ((f"{key}[{index}]", item) for index, item in enumerate(items))
        return
    decoder, item_start = json.JSONDecoder(), re.compile(r"[^\s,]")
    line, counted, end = 1, 0, text.index("[") + 1
    for index, item in enumerate(items):
        start = next(item_start.finditer(text, end)).start()
        line, counted = line + text.count("\n", counted, start), start
        end = decoder.raw_decode(text, start)[1]
        yield f"line {line}, [{index}]", item


def _lines(content: bytes) -> Iterator[tuple[int, bytes]]:
    lines = (line for chunk in io.BytesIO(content) for line in chunk.splitlines())
    # Files that were joined end to end may each start with a byte-order mark.
    numbered = enumerate((line.removeprefix(_BOM) for line in lines), start=1)
    return ((number, line) for number, line in numbered if line.strip())


def _is_json_lines(top: list[bytes]) -> bool:
    """Tell by the first two lines, of which one may be damaged."""
    # Zero bytes mean UTF-16, which can't be split into lines as bytes.
    if len(top) < 2 or b"\0" in top[0][:4]:
        return False
    goes_on = top[0].rstrip().endswith((b"[", b"{", b",", b":"))
    return _is_whole(top[0]) or (_is_whole(top[1]) and not goes_on)


def _is_whole(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict | list)
    except (ValueError, RecursionError):
        return False


def _is_one_chat(document: Any, source: Source) -> bool:
    """Tell an array of messages that has no field which could divide them into dialogues."""
    own = {"role", "content", "name", *TOOL_FIELDS}
    if not isinstance(document, list) or not document or source.options.named_fields():
        return False
    return all(
        isinstance(item, dict) and "role" in item and item.keys() <= own for item in document
    )


def _message_lists(source: Source) -> set[str]:
    chosen = source.options.messages_field
    return {snake_case(chosen), snake_case(chosen.split(".")[0])} if chosen else set(MESSAGES)


def _wrapped_list(document: dict[str, Any], source: Source) -> str | None:
    """Give the key of the records in an object such as {"version": 1, "data": [...]}."""
    known = _message_lists(source)
    lists = {
        key: value[0]
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if len(lists) != 1:
        return None
    ((key, first),) = lists.items()
    if snake_case(key) not in known:
        return key
    holds_messages = any(
        snake_case(name) in known and isinstance(value, list) for name, value in first.items()
    )
    return key if holds_messages else None


def _is_keyed_by_id(document: dict[str, Any], source: Source) -> bool:
    own_fields = _message_lists(source) | {*TEXT, *ANSWER}
    return bool(document) and all(
        isinstance(value, dict | list) and snake_case(key) not in own_fields
        for key, value in document.items()
    )
