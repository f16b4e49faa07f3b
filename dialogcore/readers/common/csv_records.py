"""The records of a CSV or TSV file of dialogues."""

import re
from functools import partial
from itertools import islice

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import fields
from dialogcore.readers.common.delimited import Row, Table, read_delimited
from dialogcore.readers.common.fields import snake_case
from dialogcore.readers.common.source import SKIPPED, BadRecord, Entries, Source

_TEXTS = (*fields.TEXT, *fields.QUESTION, *fields.MESSAGES)
_OTHERS = (fields.ANSWER, fields.ORDER, fields.ROLE, fields.SPEAKER, ("caption",), ("summary",))
_HEADING = re.compile(r"\s*([^\W\d][\w .#()/-]{0,40})?\s*(?<!\.)")


def csv_records(source: Source) -> Entries:
    """Yield the rows below the header, by column name. An empty cell is None."""
    chosen = {snake_case(name) for name in source.options.named_fields()}
    table = read_delimited(source.path, partial(_rank_header, chosen))
    if not table.header:
        raise TurnpathError(f"{source.path}: {_why_no_header(table)}")
    if table.titles:
        source.counts["title_rows_left_out"] += len(table.titles)
    headings = table.header.cells
    columns = {index: heading for index, heading in enumerate(headings) if heading.strip()}
    try:
        names = dict(zip(fields.field_names(tuple(columns.values())), columns, strict=True))
    except BadRecord as fault:
        raise TurnpathError(f"{source.path}: line {table.header.line}: {fault}") from None
    id_name = snake_case(source.options.id_field or "") or fields.find(names, fields.ROW_IDS)
    width, widest = max(columns) + 1, 0
    for row in table.rows:
        place, cells = f"line {row.line}", row.cells
        if id_name in names:
            _refuse_swallowed_rows(source, row, table.delimiter, names[id_name])
        # Every row may end in a spare delimiter, but one that does alone has a stray one.
        if not widest and not "".join(cells[width:]).strip():
            widest = max(len(cells), len(headings))
        if len(cells) > widest or "".join(cells[width:]).strip():
            source.reject(
                f"{place}: has more cells than the header's {width}. Put quotes around a text "
                f"that holds {table.delimiter!r}."
            )
            yield place, SKIPPED
            continue
        cells += [""] * (width - len(cells))
        if unnamed := sum(bool(cells[n].strip()) for n in range(width) if n not in columns):
            source.counts["cells_left_out_as_their_column_has_no_name"] += unnamed
        yield place, {name: cells[index] or None for name, index in names.items()}


def _rank_header(chosen: set[str], cells: list[str]) -> int:
    """The surest kind of header wins, since a title may happen to hold a column's name."""
    names = set(cells)
    groups = (fields.ROW_IDS, _TEXTS, *_OTHERS, fields.PERSON, fields.TIMESTAMP)
    if len(names & chosen) + sum(bool(names & set(group) - chosen) for group in groups) < 2:
        return bool(names & {*fields.MESSAGES, *chosen})
    return 2 + bool(names & {*_TEXTS, *chosen} and names & {*fields.ROW_IDS, *chosen, "messages"})


def _why_no_header(table: Table) -> str:
    try:
        widest = max(islice(table.rows, 5), key=lambda row: len(row.cells), default=None)
    except TurnpathError:
        widest = Row(1, [], "")
    if not widest:
        return "the file is empty. Copy or save it again."
    if len(widest.cells) > 1 and all(map(_HEADING.fullmatch, widest.cells)):
        return (
            f"has no header that Turnpath knows. The fields of line {widest.line} are "
            f"{fields.listed(map(str.strip, widest.cells))}. {fields.FLAGS}"
        )
    return (
        "has no header row, and is no JSON. A table needs a first row that names its columns, "
        "such as dialogue_id,speaker,text. A chat log in plain text, as WhatsApp exports it, is "
        "not read: convert it to such a table."
    )


def _refuse_swallowed_rows(source: Source, row: Row, delimiter: str, id_index: int) -> None:
    """In a file written without quoting, two stray quotes make one cell of the rows between."""
    lines = row.text.removesuffix("\n").split("\n")
    rows = [line.split(delimiter) for line in lines if line.strip()]
    if len(rows) < 2 or any(not id_index < len(cells) == len(row.cells) for cells in rows):
        return
    first, *others = (cells[id_index].strip() for cells in rows)
    if all(_could_be_id(other, first, delimiter) for other in others):
        raise TurnpathError(
            f"{source.path}: line {row.line}: a quote opens here and closes on line "
            f"{row.line + len(lines) - 1}, but each of these lines looks like a row of its own. If "
            'so, put quotes around each text that holds a quote, and double that one ("""Hello"). '
            "If it is one text, save the file as JSON Lines or Parquet."
        )


def _could_be_id(cell: str, known_id: str, delimiter: str) -> bool:
    # Texts often hold commas, so there the cell must also resemble the row's own id.
    resembles = re.sub(r"\d+", "0", cell) == re.sub(r"\d+", "0", known_id) or (
        len(cell) == len(known_id) and bool(re.fullmatch(r"\S*\d\S*", cell[:200]))
    )
    return bool(cell) and (resembles or delimiter == "\t")
