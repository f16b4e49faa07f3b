"""Rows: a record for each message or turn, with the id of its dialogue."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import fields, roles
from dialogcore.readers.common.fields import as_id, as_text, find
from dialogcore.readers.common.items import read_turn, refuse_unread_roles, sort_key
from dialogcore.readers.common.messages import Layout, Message, find_layout, read_message
from dialogcore.readers.common.pairing import Draft, to_transcripts
from dialogcore.readers.common.source import BadRecord, Fields, Source
from dialogcore.transcripts import Transcript

_IDS = (*fields.DIALOGUE_IDS, *fields.SHORT_IDS, "id")


@dataclass(slots=True)
class _Row:
    place: str
    order: Decimal
    cells: Fields
    follows_gap: bool
    """The row before it was skipped, and may have been the question that it answers."""


def matches(source: Source) -> bool:
    """Take any records. This comes last, and its refusal says how to name their fields."""
    return bool(source.sample)


def read(source: Source) -> list[Transcript]:
    """A dialogue's rows need not be adjacent. They keep their order, unless a field gives one."""
    records = list(source.records)
    every = [cells for _, cells in records]
    id_name, order, layout = _choose_fields(every, source)
    refuse_unread_roles(every, layout, source)
    if id_name == "id" and not source.options.id_field:
        _doubt_the_id(every, order, layout, source)
    by_dialogue: dict[str, list[_Row]] = defaultdict(list)
    is_lost = False
    for place, cells in records:
        follows_gap, is_lost = is_lost or place in source.skipped_before, True
        with source.checking(place):
            name = as_id((as_text(cells.get(id_name), id_name) or "").strip(), id_name)
            key = sort_key(cells.get(order), order) if order else Decimal(0)
            by_dialogue[name].append(_Row(place, key, cells, follows_gap))
            is_lost = False
    drafted = (_draft(name, rows, order, layout, source) for name, rows in by_dialogue.items())
    drafts = list(filter(None, drafted))
    # A column that nobody has filled in yet, such as a label, is still a column.
    own = set(every[0]).difference(layout.used, layout.renamed)
    empty = [name for name in own if all(cells.get(name) in (None, "") for cells in every)]
    for draft in drafts:
        draft.dialogue.columns = dict.fromkeys(empty)
    return to_transcripts(drafts, source)


def _choose_fields(every: Sequence[Fields], source: Source) -> tuple[str, str | None, Layout]:
    options = source.options
    names = dict.fromkeys(name for cells in every for name in cells)
    try:
        id_name = find(names, _IDS, options.id_field)
        order = find(names, fields.ORDER, options.order_field)
        if not id_name:
            raise BadRecord(
                f"of its fields ({fields.outline(source.sample)}), none gives which dialogue a "
                f"record is of, or a list of messages. {fields.FLAGS}"
            )
        # Turns are numbered anew, but `reply_to` may refer to the old numbers.
        is_dropped = order in fields.ORDER and not find(names, fields.REPLY_TO)
        taken = {id_name, "caption", "summary", *([order] if order and is_dropped else [])}
        return id_name, order, find_layout(every, source, taken)
    except BadRecord as fault:
        raise TurnpathError(f"{source.path}: {fault}") from None


def _doubt_the_id(
    every: Sequence[Fields], order: str | None, layout: Layout, source: Source
) -> None:
    """A field that is just named `id` is as often the message's id as the dialogue's."""
    ids = [str(cells.get("id")) for cells in every]
    is_unique = len(set(ids)) == len(ids)
    if len(ids) < 2 or any(a == b for a, b in pairwise(ids)) or (order and not is_unique):
        return
    if layout.is_turn and not (order and len({str(cells.get(order)) for cells in every}) > 1):
        # A file of single questions is common, so this is only pointed out.
        if is_unique:
            source.counts["dialogues_of_one_turn: if `id` names turns, pass --id-field"] += len(ids)
        return
    raise TurnpathError(
        f"{source.path}: 'id' changes on every row, so it looks like a message's id and not a "
        f"dialogue's. The fields are {fields.outline(source.sample)}. Name the dialogue's id with "
        "--id-field, which may be id after all."
    )


def _draft(
    name: str, rows: list[_Row], order: str | None, layout: Layout, source: Source
) -> Draft | None:
    draft = Draft(rows[0].place, Transcript(name))
    shared: dict[str, tuple[str, str]] = {}
    places: dict[Decimal, str] = {}
    messages: list[Message | None] = []
    rows = _in_order(rows, order, layout, source)
    for row, after in zip(rows, [*(row.cells for row in rows[1:]), None], strict=True):
        message = None
        with source.checking(row.place):
            _gather_shared(name, row, shared)
            if not layout.is_turn:
                message = read_message(row.cells, after, layout, source)
            elif order in fields.ORDER and places.setdefault(row.order, row.place) != row.place:
                raise BadRecord(
                    f"turn {row.order} of dialogue {name} already stands at {places[row.order]}. "
                    "Keep one, or give each its own number."
                )
            else:
                draft.dialogue.turns.append(read_turn(row.cells, layout, source))
        messages += [None, message] if row.follows_gap else [message]
    draft.dialogue.caption, draft.dialogue.summary = (
        shared[column][1] if column in shared else None for column in ("caption", "summary")
    )
    draft.messages = messages
    return draft if draft.dialogue.turns or any(messages) else None


def _in_order(rows: list[_Row], order: str | None, layout: Layout, source: Source) -> list[_Row]:
    sharing = Counter(row.order for row in rows)

    def key(row: _Row) -> tuple[Decimal, bool]:
        # A question and its answer may share a number, and a sorted sheet may have swapped them.
        is_pair = order in fields.ORDER and sharing[row.order] == 2
        kind = roles.kind_of(row.cells.get(layout.role or ""), source.options)
        return row.order, is_pair and kind == "answer"

    return sorted(rows, key=key) if order else rows


def _gather_shared(name: str, row: _Row, shared: dict[str, tuple[str, str]]) -> None:
    """A dialogue has one value in these columns, which may stand in one row or in all."""
    for column in ("caption", "summary", "split"):
        if value := as_text(row.cells.get(column), column):
            place, first = shared.setdefault(column, (row.place, value))
            if value != first:
                raise BadRecord(
                    f"dialogue {name} has another {column} at {place}. Make them the same, or "
                    "give each dialogue its own id."
                )
