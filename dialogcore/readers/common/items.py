"""What a list of messages and a file of rows have in common: their order, and reading them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from itertools import pairwise, product
from typing import Any

from dialogcore.readers.common import fields
from dialogcore.readers.common.messages import Layout, read_message, read_turn
from dialogcore.readers.common.pairing import Draft
from dialogcore.readers.common.source import BadRecord, Record, Source
from dialogcore.readers.options import Kind

_DATES = ("%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y", "%Y %m %d", "%d %b %Y", "%b %d %Y")
_TIMES = (" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")


def sort_key(value: Any, name: str) -> Decimal:
    """Give a number, or an ISO 8601 time in seconds, by which messages are ordered."""
    if fields.is_missing(value) or not (text := str(value).strip()):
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


def usable_keys(items: Sequence[Record], name: str | None) -> list[Decimal] | None:
    """Give the items' values in a field, if each has a number or a time there."""
    with suppress(BadRecord):
        return [sort_key(item.fields.get(name), name) for item in items] if name else None
    return None


def in_order(
    items: Sequence[Record], order: str | None, layout: Layout, source: Source
) -> Sequence[Record]:
    """Sort a dialogue's items by the field `order` or, with none, by their time stamps."""
    time = next((name for name, column in layout.renamed.items() if column == "timestamp"), None)
    stamps = [item.fields.get(time or "") for item in items]
    keys = usable_keys(items, order or time)
    readings: list[Any] = [keys] if keys else list(_spreadsheet_times(stamps))
    if not readings:
        if any(stamps) and len(items) > 1:
            source.counts["dialogues_left_in_file_order_as_a_time_is_missing_or_unreadable"] += 1
        return items
    kinds = [source.options.kind_of(item.fields.get(layout.role or "")) for item in items]
    orders = [_sorted_places(keys, kinds, order in fields.ORDER) for keys in readings]
    if list(range(len(items))) in orders:
        return items
    if orders.count(orders[0]) < len(orders):
        raise BadRecord(
            f"{time}: the order depends on whether day or month comes first in times such as "
            f"{stamps[0]!r}. Write them as 2024-01-31 09:30:00."
        )
    if not order:
        source.counts["dialogues_put_in_order_of_time"] += 1
    return [items[place] for place in orders[0]]


def _spreadsheet_times(stamps: Sequence[Any]) -> Iterator[list[datetime]]:
    """Yield the times as each format that fits them all would read them."""
    texts = [" ".join(re.split(r"[\s,./-]+", str(stamp).strip())) for stamp in stamps]
    for date, time in product(_DATES, _TIMES) if all(stamps) else ():
        with suppress(ValueError):
            yield [datetime.strptime(text, date + time) for text in texts]


def _sorted_places(keys: Sequence[Any], kinds: list[Kind], are_turns: bool) -> list[int]:
    ties, sharing = list(range(len(keys))), Counter(keys)
    is_backwards = keys[0] > keys[-1] and all(a >= b for a, b in pairwise(keys))
    if are_turns:
        # A question and its answer may share a number, and a sorted sheet may have swapped them.
        ties = [sharing[k] == 2 and kind == "answer" for k, kind in zip(keys, kinds, strict=True)]
    elif is_backwards and kinds[-2:] != ["question", "answer"]:
        # A newest-first file has the messages of one minute backwards too, unless it lists pairs.
        ties.reverse()
    return sorted(range(len(keys)), key=lambda place: (keys[place], ties[place]))


def add_items(
    draft: Draft,
    items: Sequence[Record],
    layout: Layout,
    source: Source,
    checking: Callable[[str], AbstractContextManager[None]] | None = None,
) -> Draft:
    """Add items to a draft as messages or whole turns. `checking` gets an item's fault."""
    for item, after in zip(items, [*(item.fields for item in items[1:]), None], strict=True):
        message = None
        with (checking or source.checking)(item.place):
            if layout.is_turn:
                draft.dialogue.turns.append(read_turn(item.fields, layout, source))
            else:
                message = read_message(item.fields, after, layout, source)
        draft.messages += [None, message] if item.follows_gap else [message]
    return draft
