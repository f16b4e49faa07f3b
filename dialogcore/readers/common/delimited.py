"""The rows of a CSV or TSV file, as spreadsheets and scripts save them."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, tee
from pathlib import Path
from typing import NamedTuple

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import snake_case
from dialogcore.readers.common.files import MAX_RECORD_CHARACTERS, read_lines

_DELIMITERS = "\t,;|"
_TOP_LINES = 100


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str
    """The row as it stands in the file."""


class Table(NamedTuple):
    delimiter: str
    header: Row | None
    names: list[str]
    """The header's cells in snake case."""
    rows: Iterator[Row]
    titles: int = 0


def read_delimited(
    path: Path, rank_header: Callable[[list[str]], int], raw_tsv: bool = False
) -> Table:
    """Find a file's header and delimiter, and give its other rows, apart from empty ones.

    `rank_header` says how surely a row with these snake-case cells is the header; 0 is not at all.
    With `raw_tsv`, a tab-separated row is one line, because the challenge's quotes may never close.
    """
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    lines = read_lines(path)
    top = list(islice(lines, _TOP_LINES))
    splits = [(n, d, _split(line[:100_000], d)) for n, line in enumerate(top) for d in _DELIMITERS]
    ranks = [rank_header(_names(cells)) for _, _, cells in splits]
    if not any(ranks):
        delimiter = _common_delimiter(top)
        return Table(delimiter, None, [], _rows(path, chain(top, lines), 1, delimiter, raw_tsv))
    at, delimiter, cells = splits[ranks.index(max(ranks))]
    filled = [_filled(_split(line, delimiter)) for line in top[:at]]
    if full := [str(line) for line, n in enumerate(filled, start=1) if n >= _data_width(cells)]:
        raise TurnpathError(
            f"{path}: line {', '.join(full)}: looks like data and no title, but stands above the "
            f"header on line {at + 1}. Move the header to the top, or remove what is above it."
        )
    # Where the header has a space after each delimiter, such spaces are no part of the texts.
    spaced = all(cell.startswith(" ") for cell in cells[1:])
    rows = _rows(path, chain(top[at + 1 :], lines), at + 2, delimiter, raw_tsv, spaced)
    # Files that were joined end to end repeat their header.
    names = _names(cells)
    rows = (r for r in rows if _names(r.cells[:1]) != names[:1] or _names(r.cells) != names)
    return Table(delimiter, Row(at + 1, cells, top[at]), names, rows, sum(map(bool, filled)))


def _data_width(header: Sequence[str]) -> int:
    """Give how many cells a row must fill to be data. A title may be a label with its value."""
    return max(2, min(_filled(header), max(3, _filled(header) // 2 + 1)))


def _common_delimiter(top: Sequence[str]) -> str:
    """Choose among the delimiters that most lines hold: a tab, or else the earliest in them."""
    lines = [line for line in top if line.strip(_DELIMITERS + ' "\n')]
    common = [d for d in _DELIMITERS if 2 * sum(d in line for line in lines) >= len(lines)]
    firsts = [next((c for c in line if c in common), "\t") for line in lines]
    return "\t" if "\t" in common else max(_DELIMITERS, key=firsts.count)


def _rows(
    path: Path, lines: Iterable[str], first: int, delimiter: str, raw_tsv: bool, spaced: bool = True
) -> Iterator[Row]:
    parsed, raw = tee(lines)
    reader = csv.reader(parsed, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    is_raw, line = raw_tsv and delimiter == "\t", first
    try:
        for cells in (_split(text, delimiter) for text in parsed) if is_raw else reader:
            spanned = 1 if is_raw else first + reader.line_num - line
            row = Row(line, cells, "".join(islice(raw, spanned)))
            if _filled(cells):
                yield row
            line += spanned
    except csv.Error as error:
        # Rows may lie inside the open quote, so skipping this one would lose them uncounted.
        raise TurnpathError(
            f"{path}: line {line}: its quotes don't pair up ({error}). A text that starts with a "
            "quote must end with one, and double those inside it."
        ) from None


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True), [])
    except csv.Error:
        return line.removesuffix("\n").split(delimiter)


def _names(cells: Sequence[str]) -> list[str]:
    return [snake_case(cell[:200]) for cell in cells]


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
