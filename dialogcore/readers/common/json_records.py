"""The records of a JSON or JSON Lines file."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import fields
from dialogcore.readers.common.fields import ANSWER, MESSAGES, TEXT, from_json_cell, snake_case
from dialogcore.readers.common.files import read_lines
from dialogcore.readers.common.source import SKIPPED, Entries, Fields, Source
from dialogcore.readers.json_stream import WINDOW, JsonStream


def json_records(source: Source) -> Entries:
    """Yield a record for each line, or for each item of the file's array."""
    for place, item in _lines(source) if _is_json_lines(source) else _values(source):
        # A bare list can only be a dialogue's messages.
        listing = source.options.messages_field or "messages"
        yield place, {listing: item} if isinstance(item, list) else item


def _is_json_lines(source: Source) -> bool:
    """Tell by the first two lines, of which one may be damaged."""
    top = list(islice(filter(None, map(str.strip, read_lines(source.path, 16 * WINDOW))), 2))
    is_whole = (isinstance(from_json_cell(line), dict | list) for line in top)
    return len(top) == 2 and (next(is_whole) or (next(is_whole) and top[0][-1] not in "[{,:"))


def _lines(source: Source) -> Entries:
    for number, line in enumerate(read_lines(source.path), start=1):
        if text := line.rstrip():
            try:
                yield f"line {number}", JsonStream(source.path, source.counts, text, number).whole()
            except TurnpathError as error:
                source.reject(str(error))
                yield f"line {number}", SKIPPED


def _values(source: Source) -> Entries:
    stream = JsonStream(source.path, source.counts)
    if stream.peek() == "[":
        yield from ((f"line {line}, [{n}]", item) for n, (line, item) in enumerate(stream.items()))
        return
    place, first = f"line {stream.line}", stream.value()
    if isinstance(first, dict) and not stream.peek():
        source.document = first
        yield from _held_records(first, source) or [(place, first)]
        return
    yield place, first
    while stream.peek():
        yield f"line {stream.line}", stream.value()


def _held_records(document: Fields, source: Source) -> list[tuple[str, Any]]:
    """Give the records that an object wraps, as {"data": [...]} does, or holds under their ids."""
    chosen = source.options.messages_field
    listings = {snake_case(chosen), snake_case(chosen.split(".")[0])} if chosen else set(MESSAGES)
    lists = dict(_lists_of_objects(document))
    wrapped = [key for key, items in lists.items() if _is_chat(items[0], listings)]
    # Lists of different names, such as `train` and `test`, must not be run together.
    if len({key.rpartition(".")[2] for key in wrapped}) > 1:
        raise TurnpathError(
            f"{source.path}: has several lists of dialogues ({fields.listed(wrapped)}). Save each "
            "as a file of its own."
        )
    is_record = not {*listings, *TEXT, *ANSWER}.isdisjoint(map(snake_case, document))
    if not is_record and not wrapped:
        wrapped = list(lists) if len(lists) == 1 and lists.keys() <= document.keys() else []
    if wrapped:
        # An account's export has its chats deeper down, among much else.
        source.is_export = wrapped[0] not in document
        return [(f"{key}[{n}]", item) for key in wrapped for n, item in enumerate(lists[key])]
    if is_record or not all(isinstance(value, dict | list) for value in document.values()):
        return []
    return [
        (f"[{key!r}]", {"id": key} | (item if isinstance(item, dict) else {"messages": item}))
        for key, item in document.items()
    ]


def _is_chat(item: Fields, listings: set[str]) -> bool:
    """A message may hold a list of replies too, but it has a text of its own."""
    lists = {snake_case(name) for name, value in item.items() if isinstance(value, list)}
    return bool(lists & listings) and ("messages" in lists or item.keys().isdisjoint(TEXT))


def _lists_of_objects(node: Fields, depth: int = 2) -> Iterator[tuple[str, list[Any]]]:
    for key, value in node.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield key, value
        elif isinstance(value, dict) and depth > 1:
            yield from ((f"{key}.{k}", items) for k, items in _lists_of_objects(value, depth - 1))
