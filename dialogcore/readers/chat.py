"""Chats: a record for each dialogue, with a list of its messages, as in OpenAI's format."""

from collections.abc import Iterator, Sequence
from typing import Any

from dialogcore.readers.common import fields
from dialogcore.readers.common.columns import OF_DIALOGUE, own_values
from dialogcore.readers.common.fields import as_fields, as_id, as_text, find, snake_case
from dialogcore.readers.common.items import read_turn, refuse_unread_roles, sort_key
from dialogcore.readers.common.messages import Message, find_layout, read_message
from dialogcore.readers.common.pairing import Draft, to_transcripts
from dialogcore.readers.common.source import BadRecord, Fields, Source
from dialogcore.transcripts import Transcript

_IDS = (*fields.DIALOGUE_IDS, "id", *fields.SHORT_IDS)


def matches(source: Source) -> bool:
    return bool(source.options.messages_field) or any(map(_list_name, source.sample))


def read(source: Source) -> list[Transcript]:
    return to_transcripts(drafts(source), source)


def drafts(source: Source) -> Iterator[Draft]:
    """Yield a draft for each record. One without an id is numbered, from 1."""
    for number, (place, record) in enumerate(source.records, start=1):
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
    id_name = find(flat, _IDS, options.id_field)
    given_id = record.get(id_name or "")
    dialogue = Transcript(
        str(number) if fields.is_missing(given_id) else as_id(given_id, id_name or ""),
        caption=as_text(record.get("caption"), "caption"),
        summary=as_text(record.get("summary"), "summary"),
    )
    # An object that a dotted name points into would be stored again, messages and all.
    used = {listing, id_name, "caption", "summary"}
    used.add(snake_case((options.messages_field or "").split(".")[0]))
    others = own_values({n: v for n, v in record.items() if n not in used}, source.counts)
    dialogue.columns = {OF_DIALOGUE + name: value for name, value in others.items()}
    return Draft(place, dialogue, read_items(record[listing], listing, dialogue, source))


def read_items(given: Any, listing: str, dialogue: Transcript, source: Source) -> list[Message]:
    """Give a list's messages. Items that are whole turns are added to `dialogue` instead."""
    given = _as_list(given)
    if not given:
        raise BadRecord(f"{listing}: should be a list with at least 1 item. Correct it.")
    if all(isinstance(item, str) for item in given):
        return [Message(as_text(text, f"{listing}[{n}]")) for n, text in enumerate(given)]
    messages, index = [], 0
    try:
        items = []
        for index, item in enumerate(given):
            items.append((index, as_fields(item, source.options)))
        index = 0
        every = [item for _, item in items]
        layout = find_layout(every, source)
        refuse_unread_roles(every, layout, source)
        if order := find(_names(every), (), source.options.order_field):
            keys = {}
            for index, item in items:
                keys[index] = sort_key(item.get(order), order)
            items.sort(key=lambda numbered: keys[numbered[0]])
        following = [*(item for _, item in items[1:]), None]
        for (index, item), after in zip(items, following, strict=True):  # noqa: B007
            if layout.is_turn:
                dialogue.turns.append(read_turn(item, layout, source))
            else:
                messages.append(read_message(item, after, layout, source))
    except BadRecord as fault:
        names_a_field = str(fault).partition(" ")[0].endswith(":")
        raise BadRecord(f"{listing}[{index}]{'.' if names_a_field else ': '}{fault}") from None
    return messages


def _names(items: Sequence[Fields]) -> dict[str, None]:
    return dict.fromkeys(name for item in items for name in item)


def _list_name(record: Fields) -> str | None:
    lists = (name for name in fields.MESSAGES if _as_list(record.get(name)) is not None)
    return next(lists, "messages" if "messages" in record else None)


def _as_list(value: Any) -> list[Any] | None:
    """A CSV cell holds its list as JSON."""
    if isinstance(value, str) and value.startswith("["):
        value = fields.from_json_cell(value)
    return value if isinstance(value, list) else None
