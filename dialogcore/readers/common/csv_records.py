"""The rows of a CSV or TSV file, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import fields
from dialogcore.readers.common.fields import snake_case
from dialogcore.readers.common.source import BadRecord, Records, Source
from dialogcore.readers.json_input import MAX_FILE_BYTES, decode_text

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_IDS = (*fields.DIALOGUE_IDS, *fields.SHORT_IDS, "id")
_TEXTS = (*fields.TEXT, *fields.QUESTION, *fields.MESSAGES)
_OTHERS = (fields.ANSWER, fields.ORDER, fields.ROLE, fields.SPEAKER, ("caption",), ("summary",))


def csv_records(source: Source, content: bytes) -> Records:
    """Yield the rows below the header, by column name. An empty cell is None."""
    lines = io.StringIO(decode_text(source.path, content), newline=None).readlines()
    header_line, delimiter, headings = _find_header(source, lines)
    columns = {index: heading for index, heading in enumerate(headings) if heading.strip()}
    try:
        names = fields.field_names(tuple(columns.values()))
    except BadRecord as fault:
        raise TurnpathError(f"{source.path}: line {header_line}: {fault}") from None
    id_name = snake_case(source.options.id_field or "") or fields.find(names, _IDS)
    id_index = dict(zip(names, columns, strict=True)).get(id_name or "")
    # Where the header has a space after each delimiter, such spaces are no part of the texts.
    spaced = all(heading.startswith(" ") for heading in headings[1:])
    # A tool's result may be of any size.
    csv.field_size_limit(MAX_FILE_BYTES)
    body = islice(lines, header_line, None)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    header, width, widest = _snake_cased(headings), max(columns) + 1, 0
    while (start := header_line + reader.line_num) < len(lines):
        place = f"line {start + 1}"
        try:
            cells = next(reader)
        except csv.Error as error:
            # Rows may lie inside the open quote, so skipping this one would lose them uncounted.
            raise TurnpathError(
                f"{source.path}: {place}: its quotes don't pair up ({error}). A text that starts "
                "with a quote must end with one, and double those inside it."
            ) from None
        # Files that were joined end to end repeat their header.
        if not any(map(str.strip, cells)) or _is_header(cells, header):
            continue
        if len(spanned := lines[start : header_line + reader.line_num]) > 1:
            _refuse_swallowed_rows(source, start, spanned, delimiter, len(cells), id_index)
        # Every row may end in a spare delimiter, but one that does alone has a stray one.
        if not widest and not "".join(cells[width:]).strip():
            widest = max(len(cells), len(headings))
        if len(cells) > widest or "".join(cells[width:]).strip():
            source.reject(
                f"{place}: has more cells than the header's {width}. Put quotes around a text "
                f"that holds {delimiter!r}."
            )
            continue
        cells += [""] * (width - len(cells))
        if unnamed := sum(bool(cells[n].strip()) for n in range(width) if n not in columns):
            source.counts["cells_left_out_as_their_column_has_no_name"] += unnamed
        row = {name: cells[index] or None for name, index in zip(names, columns, strict=True)}
        yield place, fields.as_fields(row, source.options)


def _find_header(source: Source, lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """Give its line number, its delimiter and its cells. Lines above it are a title."""
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    top = [(number, line[:100_000]) for number, line in islice(filled, _TITLE_LINES)]
    if not top:
        raise TurnpathError(f"{source.path}: the file is empty. Copy or save it again.")
    chosen = {snake_case(name) for name in source.options.named_fields()}
    groups = [_IDS, _TEXTS, *_OTHERS]
    candidates = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter)))
        for number, line in top
        for delimiter in _DELIMITERS
    ]
    # The surest kind of header wins, since a title may happen to hold a column's name.
    best, best_rank = None, 0
    for candidate in candidates:
        names = set(_snake_cased(candidate[2]))
        known = len(names & chosen) + sum(bool(names & set(g) - chosen) for g in groups)
        if known > 1 and names & {*_TEXTS, *chosen} and names & {*_IDS, *chosen, "messages"}:
            return candidate
        rank = 2 if known > 1 else int(bool(names & {*fields.MESSAGES, *chosen}))
        if rank > best_rank:
            best, best_rank = candidate, rank
    if best:
        return best
    number, _, cells = max(candidates[: 5 * len(_DELIMITERS)], key=lambda found: len(found[2]))
    raise TurnpathError(
        f"{source.path}: has no header that Turnpath knows. The fields of line {number} are "
        f"{fields.listed(cell.strip() for cell in cells)}. {fields.FLAGS}"
    )


def _snake_cased(cells: Sequence[str]) -> list[str]:
    return [snake_case(cell) for cell in cells if cell.strip()]


def _is_header(cells: Sequence[str], header: list[str]) -> bool:
    first = next(cell for cell in cells if cell.strip())
    return snake_case(first[:200]) == header[0] and _snake_cased(cells) == header


def _refuse_swallowed_rows(
    source: Source,
    start: int,
    lines: Sequence[str],
    delimiter: str,
    width: int,
    id_index: int | None,
) -> None:
    """In a file written without quoting, two stray quotes make one cell of the rows between."""
    rows = [line.rstrip("\n").split(delimiter) for line in lines if line.strip()]
    if id_index is None or len(rows) < 2 or any(len(row) != width for row in rows):
        return
    if id_index >= width:
        return
    first, *others = (row[id_index].strip() for row in rows)
    if all(_could_be_id(other, first, delimiter) for other in others):
        raise TurnpathError(
            f"{source.path}: line {start + 1}: a quote opens here and closes on line "
            f"{start + len(lines)}, but each of these lines looks like a row of its own. If so, "
            'put quotes around each text that holds a quote, and double that one ("""Hello"). If '
            "it is one text, save the file as JSON Lines or Parquet."
        )


def _could_be_id(cell: str, known_id: str, delimiter: str) -> bool:
    # Texts often hold commas, so there the cell must also resemble the row's own id.
    resembles = re.sub(r"\d+", "0", cell) == re.sub(r"\d+", "0", known_id) or (
        len(cell) == len(known_id) and bool(re.fullmatch(r"\S*\d\S*", cell[:200]))
    )
    return bool(cell) and (resembles or delimiter == "\t")
