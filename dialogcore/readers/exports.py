"""What assistants' exports share: empty chats, and branches where a message was redone."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from dialogcore.readers.chat import draft_chat
from dialogcore.readers.common.pairing import Draft
from dialogcore.readers.common.source import BadRecord, Fields, Source


def read_export(source: Source, as_chat: Callable[[Fields, Source], Fields]) -> Iterator[Draft]:
    """Read each record as the chat that `as_chat` makes of it, whose messages are in order."""
    source.is_export = True
    for record in source.records:
        with source.checking(record.place):
            try:
                chat = as_chat(record.fields, source)
            except (AttributeError, KeyError, TypeError) as error:
                raise BadRecord(f"lacks the export's form ({error!r}). Export it again.") from None
            yield draft_chat(record._replace(fields=chat), source, is_ordered=True)


def shown_branch(last: Any, parents: Mapping[Any, Any], source: Source) -> list[Any]:
    """Give the ids from the root to `last`, or else to the latest leaf, and count the others."""
    replied_to = set(parents.values())
    last = last or next((name for name in reversed(list(parents)) if name not in replied_to), None)
    if parents and last not in parents:
        raise BadRecord(f"its latest message, {last}, is missing. Export it again.")
    branch, unvisited = [], dict(parents)
    while last in unvisited:
        branch.append(last)
        last = unvisited.pop(last)
    if unvisited:
        source.counts["messages_left_out_on_other_branches"] += len(unvisited)
    return branch[::-1]
