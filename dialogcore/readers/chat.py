"""Chats: a record for each dialogue, with a list of its messages, as in OpenAI's format."""

from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any, TypeVar

from dialogcore.readers.common import fields
from dialogcore.readers.common.columns import OF_DIALOGUE, own_values
from dialogcore.readers.common.fields import as_fields, as_id, as_text, find
from dialogcore.readers.common.items import read_turn, refuse_unread_roles, sort_key
from dialogcore.readers.common.messages import Message, find_layout, read_message
from dialogcore.readers.common.pairing import Draft, to_transcripts
from dialogcore.readers.common.source import BadRecord, Fields, Source
from dialogcore.transcripts import Transcript

_IDS = (*fields.DIALOGUE_IDS, "id", *fields.SHORT_IDS)
_Read = TypeVar("_Read")


def matches(source: Source) -> bool:
    return bool(source.options.messages_field) or any(map(_list_name, source.sample))


def read(source: Source) -> list[Transcript]:
    return to_transcripts(drafts(source), source)


def drafts(source: Source) -> Iterator[Draft]:
    """Yield a draft for each record. One without an id is numbered, from 1."""
    number = 0
    for place, record in source.records:
        number += 1 + source.skipped_before.get(place, 0)
        with source.checking(place):
            yield _draft(place, record, number, source)


def _draft(place: str, record: Fields, number: int, source: Source) -> Draft:
    options = source.options
    listing = find(record, (), options.messages_field) or _list_name(record)
    if not listing:
        raise BadRecord(
            f"has no list of messages. Its fields are {fields.outline([record])}. {fields.FLAGS}"
        )
    flat = [name for name in record if not isinstance(record[name], list) and name != listing]
    id_name = find(record if options.id_field else flat, _IDS, options.id_field)
    given_id = record.get(id_name or "")
    dialogue = Transcript(
        str(number) if fields.is_missing(given_id) else as_id(given_id, id_name or ""),
        caption=as_text(record.get("caption"), "caption"),
        summary=as_text(record.get("summary"), "summary"),
    )
    used = {listing, id_name, "caption", "summary"}
    others = own_values({n: v for n, v in record.items() if n not in used}, source.counts)
    dialogue.columns = {OF_DIALOGUE + name: value for name, value in others.items()}
    return Draft(place, dialogue, _messages(record[listing], listing, dialogue, source))


def _messages(given: Any, listing: str, dialogue: Transcript, source: Source) -> list[Message]:
    """Give a list's messages. Items that are whole turns are added to `dialogue` instead."""
    given = _as_list(given)
    if not given:
        raise BadRecord(f"{listing}: should be a list with at least 1 item. Correct it.")
    if all(isinstance(item, str) for item in given):
        return [Message(as_text(text, f"{listing}[{n}]")) for n, text in enumerate(given)]
    items = _each(listing, enumerate(given), lambda item: as_fields(item, source.options))
    layout = find_layout(items, source)
    refuse_unread_roles(items, layout, source)
    indices = list(range(len(items)))
    if order := find(items[0], (), source.options.order_field):
        keys = _each(listing, enumerate(items), lambda item: sort_key(item.get(order), order))
        indices.sort(key=keys.__getitem__)
    ordered = [items[index] for index in indices]
    if layout.is_turn:
        numbered = zip(indices, ordered, strict=True)
        dialogue.turns = _each(listing, numbered, lambda item: read_turn(item, layout, source))
        return []
    pairs = zip(indices, zip_longest(ordered, ordered[1:]), strict=True)
    return _each(listing, pairs, lambda pair: read_message(pair[0], pair[1], layout, source))


def _each(
    listing: str, numbered: Iterable[tuple[int, Any]], read: Callable[[Any], _Read]
) -> list[_Read]:
    """Read every item of a list. A fault gets the item's place, such as messages[2].content."""
    results = []
    for index, item in numbered:
        try:
            results.append(read(item))
        except BadRecord as fault:
            names_a_field = str(fault).partition(" ")[0].endswith(":")
            raise BadRecord(f"{listing}[{index}]{'.' if names_a_field else ': '}{fault}") from None
    return results


def _list_name(record: Fields) -> str | None:
    lists = (name for name in fields.MESSAGES if _as_list(record.get(name)) is not None)
    return next(lists, "messages" if "messages" in record else None)


def _as_list(value: Any) -> list[Any] | None:
    """A CSV cell holds its list as JSON."""
    if isinstance(value, str) and value.startswith("["):
        value = fields.from_json_cell(value)
    return value if isinstance(value, list) else None
