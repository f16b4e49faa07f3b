"""Reading the one pool of candidates that all examples of NOESIS subtask 2 share."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import snake_case
from dialogcore.readers.json_input import (
    MAX_CHARACTERS,
    MAX_ID_CHARACTERS,
    decode_text,
    read_bytes,
)
from dialogcore.readers.json_stream import stream_records
from dialogcore.readers.noesis import Option
from dialogcore.storage.schemas import NONE

MAX_POOL = 1_000_000
_DELIMITERS = "\t;,|"
_TITLE_ROWS = 50
_ID_NAMES, _TEXT_NAMES = ("candidate_id", "id"), ("utterance", "text", "response", "reply")
_FORM = "Write a candidate on each line: its id, a tab and its text."

_Entries = Iterator[tuple[str, str, str]]
"""Each candidate's place in the file, id and text."""


def read_pool(path: Path) -> dict[str, str]:
    """Give each candidate's text by its id, from a TSV, CSV or JSON file, plain or gzipped."""
    is_json = path.name.lower().removesuffix(".gz").endswith(".json")
    pool: dict[str, str] = {}
    for place, name, text in _from_json(path) if is_json else _from_table(path):
        if name.upper() == NONE:
            raise TurnpathError(
                f"{path}: {place}: a candidate has the id {name}, which means that none is right. "
                "Give it another id."
            )
        if pool.setdefault(name, text) != text:
            raise TurnpathError(
                f"{path}: {place}: candidate id {name} stands for two texts. Give each its own id."
            )
        if len(pool) > MAX_POOL:
            raise TurnpathError(
                f"{path}: {place}: is past the limit of {MAX_POOL:,} candidates. Split the pool."
            )
    if not any(pool.values()):
        raise TurnpathError(f"{path}: has no candidates with a text. {_FORM}")
    return pool


def _from_json(path: Path) -> _Entries:
    options = stream_records(path, Option, '[{"candidate-id", "utterance"}]')
    return ((f"[{n}]", option.id, option.utterance) for n, option in enumerate(options))


def _from_table(path: Path) -> _Entries:
    rows = ((line, cells) for line, cells in _rows(path) if any(map(str.strip, cells)))
    top = list(islice(rows, _TITLE_ROWS))
    found = ((n, cells) for n, (_, cells) in enumerate(top, start=1) if _columns(cells))
    skipped, header = next(found, (0, []))
    id_column, text_column = _columns(header) or (0, 1)
    width = len(header) or 2
    for line, cells in chain(top[skipped:], rows):
        place = f"line {line}"
        if cells == header:
            continue
        if len(cells) <= max(id_column, text_column) or not cells[id_column].strip():
            raise TurnpathError(
                f"{path}: {place}: has no candidate id and text. {_FORM} For texts with line "
                "breaks, save the pool as CSV or JSON."
            )
        if "".join(cells[width:]).strip():
            raise TurnpathError(
                f"{path}: {place}: has more than {width} cells. Put quotes around a text that "
                "holds the delimiter, or name the columns in a header: candidate-id and utterance."
            )
        name, text = cells[id_column].strip(), cells[text_column].strip()
        if len(name) > MAX_ID_CHARACTERS or len(text) > MAX_CHARACTERS:
            raise TurnpathError(
                f"{path}: {place}: is past the limit of {MAX_ID_CHARACTERS} characters for an id, "
                f"or {MAX_CHARACTERS:,} for a text. Shorten it."
            )
        if not header and " " in name:
            raise TurnpathError(
                f"{path}: {place}: starts with {name[:40]!r}, which looks like no id. {_FORM} If "
                "it is one, add the header candidate-id, utterance."
            )
        yield place, name, text


def _columns(cells: Sequence[str]) -> tuple[int, int] | None:
    """Give the columns of the id and the text, if these cells are a header."""
    names = [snake_case(cell[:200]) for cell in cells]
    ids, texts = ([names.index(n) for n in own if n in names] for own in (_ID_NAMES, _TEXT_NAMES))
    return (ids[0], texts[0]) if ids and texts else None


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number and its cells."""
    lines = io.StringIO(decode_text(path, read_bytes(path)), newline=None).readlines()
    sample = lines[: 20 * _TITLE_ROWS]
    # Of those that most lines hold, the earliest in a line ends its id.
    common = [d for d in _DELIMITERS if 2 * sum(d in line for line in sample) >= _filled(sample)]
    last = next((line for line in reversed(sample) if line.strip(_DELIMITERS + ' "\n')), "")
    delimiter = "\t" if "\t" in common else next((c for c in last if c in common), "\t")
    if delimiter == "\t":
        yield from enumerate(map(_tab_separated, lines), start=1)
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while (line := reader.line_num + 1) <= len(lines):
        try:
            yield line, next(reader)
        except csv.Error as error:
            raise TurnpathError(
                f"{path}: line {line}: its quotes don't pair up ({error}). A text that starts "
                "with a quote must end with one, and double those inside it."
            ) from None


def _filled(lines: Sequence[str]) -> int:
    return sum(bool(line.strip()) for line in lines)


def _tab_separated(line: str) -> list[str]:
    """A line at a time, because the challenge's texts hold quotes that never close."""
    try:
        return next(csv.reader([line], delimiter="\t", strict=True))
    except csv.Error:
        return line.removesuffix("\n").split("\t")
