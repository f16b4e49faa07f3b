"""What a list of messages and a file of rows have in common: their order, and whole turns."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import roles
from dialogcore.readers.common.fields import as_name, as_text
from dialogcore.readers.common.messages import Layout, columns_of
from dialogcore.readers.common.source import BadRecord, Fields, Source
from dialogcore.transcripts import Turn, disclosed


def sort_key(value: Any, name: str) -> Decimal:
    """Give a number, or an ISO 8601 time in seconds, by which messages are ordered."""
    text = (as_text(value, name) or "").strip()
    if not text:
        raise BadRecord(f"has no {name}. Fill it in on every record.")
    with suppress(InvalidOperation):
        if (number := Decimal(text)).is_finite():
            return number
    try:
        time = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        raise BadRecord(
            f"{name}: should be a number or a time such as 2024-01-31T09:30:00, but is "
            f"{text!r:.40}. Correct it."
        ) from None
    return Decimal(time.replace(tzinfo=time.tzinfo or UTC).timestamp())


def read_turn(item: Fields, layout: Layout, source: Source) -> Turn:
    """Give an item that holds a question and its answer as a turn."""
    question, answer = (as_text(item.get(n or ""), n or "") for n in (layout.text, layout.answer))
    if not question and not answer:
        raise BadRecord(
            "has neither a question nor an answer. Remove the row, or, if it is the rest of the "
            "text above, put quotes around that text."
        )
    if layout.text not in item:
        raise BadRecord(f"the field '{layout.text}' is missing. Add it.")
    speaker = as_name(item.get(layout.name or ""), layout.name or "")
    return Turn(question or "", disclosed(answer), speaker, columns_of(item, layout, source))


def refuse_unread_roles(items: Sequence[Fields], layout: Layout, source: Source) -> None:
    """Without its roles, a chat would pass for plain messages that nobody answers."""
    if layout.role or layout.is_turn:
        return
    for name in dict.fromkeys(name for item in items[:100] for name in item):
        held = [item.get(name) for item in items[:100]]
        inner = dict.fromkeys(key for value in held if isinstance(value, dict) for key in value)
        nested = {
            f"{name}.{key}": [value.get(key) for value in held if isinstance(value, dict)]
            for key in inner
        }
        for field, values in (nested or {name: held}).items():
            kinds = {roles.kind_of(value, source.options) for value in values}
            if name not in layout.used and kinds >= {"question", "answer"}:
                raise TurnpathError(
                    f"{source.path}: has no field named role or speaker, but '{field}' holds "
                    f"roles. Pass --speaker-field {field}."
                )
    if source.options.asking_roles or source.options.answering_roles:
        raise TurnpathError(
            f"{source.path}: roles were named, but it has no field named role or speaker. Name "
            "that field with --speaker-field."
        )
