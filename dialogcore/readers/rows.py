"""Rows: a record for each message or turn, with the id of its dialogue."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import fields
from dialogcore.readers.common.fields import as_id, as_text, find
from dialogcore.readers.common.files import plain_name
from dialogcore.readers.common.messages import Layout, find_layout
from dialogcore.readers.common.pairing import Draft, add_items, in_order, sort_key
from dialogcore.readers.common.source import BadRecord, Fields, Record, Source
from dialogcore.readers.json_input import MAX_TURNS
from dialogcore.readers.options import Kind, normalize_role
from dialogcore.storage.spool import Spool
from dialogcore.transcripts import Transcript

_HEAD = 200
_NO_IDS = ("type", "subtype", "team", "user_team", "source_team")


def matches(source: Source) -> bool:
    """Take any records. This comes last, and its refusal says how to name their fields."""
    return bool(source.sample)


def read(source: Source) -> Iterator[Draft]:
    """Yield a draft for each id. Its rows need not be adjacent, so they are grouped on disk."""
    options = source.options
    head = list(islice(source.records, _HEAD))
    examples = [record.fields for record in head]
    names = dict.fromkeys(name for cells in examples for name in cells)
    try:
        flat = [name for name in names if not isinstance(examples[0].get(name), dict)]
        id_name = find(names if options.id_field else flat, fields.ROW_IDS, options.id_field)
        order = find(names, fields.ORDER, options.order_field)
        if not id_name:
            _require_one_dialogue(examples, order, source)
        rows = _grouped(chain(head, source.records), id_name, order, examples, source)
        if not id_name and rows:
            _require_one_dialogue([row.fields for row in rows], order, source)
            source.counts["rows_read_as_one_dialogue_as_they_have_no_id"] += len(rows)
        # Turns are numbered anew, but `reply_to` may refer to the old numbers.
        has_replies = any(find(cells, fields.REPLY_TO) for cells in examples)
        dropped = order if order in fields.ORDER and not has_replies else None
        taken = {"caption", "summary", *filter(None, (id_name, dropped))}
        layout = find_layout(examples, source, taken)
    except BadRecord as fault:
        raise TurnpathError(f"{source.path}: {fault}") from None
    if id_name == "id" and not options.id_field:
        _check_plain_id(rows, order, layout, source)
    # A column that nobody has filled in yet, such as a label, is still a column.
    own = set(examples[0]).difference(layout.used, layout.renamed)
    empty = [name for name in own if all(cells.get(name) in (None, "") for cells in examples)]
    for name, group in rows.groups():
        draft = Draft(group[0].place, Transcript(name, columns=dict.fromkeys(empty)))
        if kept := list(_consistent(draft.dialogue, group, order, layout, source)):
            with source.checking(draft.place):
                add_items(draft, in_order(kept, order, layout, source), layout, source)
        if draft.dialogue.turns or any(draft.messages):
            yield draft


def _grouped(
    records: Iterator[Record],
    id_name: str | None,
    order: str | None,
    examples: list[Fields],
    source: Source,
) -> Spool[Record]:
    """Store the rows by dialogue. `examples` gets each that fills a new field or has a new role."""
    rows, seen, previous = Spool[Record](), set[tuple[str, Kind]](), 0
    for record in records:
        cells = record.fields
        if not id_name and record.number > 10 * MAX_TURNS:
            raise BadRecord(f"has too many rows for one dialogue, and no id. {fields.FLAGS}")
        filled = ((n, value) for n, value in cells.items() if value is not None and value != "")
        if new := {(n, source.options.kind_of(value)) for n, value in filled} - seen:
            examples.append(cells)
            seen |= new
        with source.checking(record.place):
            name = plain_name(source.path).stem
            if id_name:
                name = as_id((as_text(cells.get(id_name), id_name) or "").strip(), id_name)
            if order:
                sort_key(cells.get(order), order)
            rows.add(name, record._replace(follows_gap=record.number > previous + 1))
            previous = record.number
    return rows


def _require_one_dialogue(examples: Sequence[Fields], order: str | None, source: Source) -> None:
    """Refuse rows with no id, unless they are speakers' messages and no field could be one."""
    try:
        layout = find_layout(examples, source, {"caption", "summary"})
    except BadRecord:
        layout = None
    if layout and layout.role:
        others = set(examples[0]).difference(layout.used, layout.renamed, _NO_IDS, [order])
        columns = ([cells.get(name) for cells in examples] for name in others)
        ids = (c for c in columns if all(type(v) in (str, int) for v in c))
        if not any(1 < len(set(column)) < len(column) for column in ids):
            return
    raise BadRecord(
        f"of its fields ({fields.outline(source.sample)}), none gives which dialogue a record is "
        f"of, or a list of messages. Add a dialogue_id, if it has none. {fields.FLAGS}"
    )


def _check_plain_id(rows: Spool[Record], order: str | None, layout: Layout, source: Source) -> None:
    """Refuse a field that is just named `id` if it seems to identify messages, not dialogues."""
    if len(rows) < 2 or any(a.fields["id"] == b.fields["id"] for a, b in pairwise(rows)):
        return
    is_unique = all(len(group) == 1 for _, group in rows.groups())
    if order and not is_unique:
        return
    is_numbered = order and any(a.fields[order] != b.fields[order] for a, b in pairwise(rows))
    if not layout.is_turn or is_numbered:
        raise TurnpathError(
            f"{source.path}: 'id' changes on every row, so it looks like a message's id and not a "
            f"dialogue's. The fields are {fields.outline(source.sample)}. Name the dialogue's id "
            "with --id-field, which may be id after all."
        )
    # A file of single questions is common, so this is only pointed out.
    if is_unique:
        source.counts["dialogues_of_one_turn: if `id` names turns, use --id-field"] += len(rows)


def _consistent(
    dialogue: Transcript, rows: list[Record], order: str | None, layout: Layout, source: Source
) -> Iterator[Record]:
    """Yield the rows that repeat no turn, and give the dialogue the texts that its rows share."""
    shared: dict[str, tuple[str, str]] = {}
    places: dict[tuple[object, str], str] = {}
    previous, is_lost = None, False
    for row in rows:
        row, is_lost = row._replace(follows_gap=row.follows_gap or is_lost), True
        with source.checking(row.place):
            for column in ("caption", "summary", "split"):
                value = as_text(row.fields.get(column), column)
                if value and shared.setdefault(column, (row.place, value))[1] != value:
                    raise BadRecord(
                        f"dialogue {dialogue.id} has another {column} at {shared[column][0]}. Make "
                        "them the same, or give each dialogue its own id."
                    )
            if order in fields.ORDER:
                number, role = sort_key(row.fields[order], order), row.fields.get(layout.role or "")
                first = places.setdefault((number, normalize_role(str(role))), row.place)
                # An answer may come in several rows, but a turn is asked once.
                asks = layout.is_turn or source.options.kind_of(role) == "question"
                if first != row.place and (asks or number != previous):
                    raise BadRecord(
                        f"turn {number} of dialogue {dialogue.id} already stands at {first}. Give "
                        "each turn its own number, and each dialogue its own id."
                    )
                previous = number
            is_lost = False
            yield row
    dialogue.caption, dialogue.summary = (
        shared[column][1] if column in shared else None for column in ("caption", "summary")
    )
