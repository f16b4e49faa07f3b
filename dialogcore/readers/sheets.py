"""The rows of a CSV or Parquet file of dialogues, under the names that Turnpath reads."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dialogcore.errors import TurnpathError
from dialogcore.readers.chat import ID_NAMES
from dialogcore.readers.json_input import MAX_FILE_BYTES, read_text

# Each with the headings that it may have, in order of preference.
_COLUMNS = {
    "dialogue_id": ID_NAMES,
    "turn": ("turn", "turn_id", "turn_number", "turn_index", "message_index"),
    "question": ("question",),
    "answer": ("answer", "response"),
    "content": ("content", "text", "message", "utterance"),
    "role": ("role",),
    "speaker": ("speaker", "author", "sender"),
    **{name: (name,) for name in ("caption", "summary", "split", "messages")},
}
_WANTED = (
    "Name the columns dialogue_id, question and answer for a row per turn, or dialogue_id, role "
    "and content for a row per message."
)
_SEPARATORS = ",;\t|"
_TITLE_LINES = 50


@dataclass
class Sheet:
    columns: list[str]
    unread: list[str]
    """The headings of the other columns."""
    rows: Iterator[tuple[str, dict[str, Any]]]
    """Each with its place in the file. An empty cell is None."""


def read_csv(path: Path) -> Sheet:
    text = read_text(path)
    header_line, separator, headings = _find_header(path, text)
    chosen = _choose(path, headings)
    # Where the header has a space after each separator, such spaces are no part of the texts.
    spaced = all(heading.startswith(" ") for heading in headings[1:])
    lines = islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        place, names = f"line {header_line + 1}", _names(headings)
        widest = 0
        try:
            for cells in reader:
                is_blank = not any(map(str.strip, cells))
                # Every row may end in a spare separator, but one that does alone has a stray one.
                widest = widest or (0 if is_blank else max(len(cells), len(headings)))
                if not is_blank and (len(cells) > widest or "".join(cells[len(names) :]).strip()):
                    raise TurnpathError(
                        f"{path}: {place}: has more cells than the header's {len(names)}. Put "
                        f"quotes around a text that holds {separator!r}."
                    )
                # Files that were joined end to end repeat their header.
                if not is_blank and _names(cells) != names:
                    cells += [""] * (len(headings) - len(cells))
                    yield place, {name: cells[index] or None for name, index in chosen.items()}
                place = f"line {header_line + reader.line_num + 1}"
        except csv.Error as error:
            raise TurnpathError(
                f"{path}: {place}: a cell is far too long, or its quotes don't pair up ({error}). "
                "A text that starts with a quote must end with one, and double those inside it."
            ) from None

    return Sheet(list(chosen), _unread(headings, chosen), rows())


def _find_header(path: Path, text: str) -> tuple[int, str, list[str]]:
    """Its line number, its separator and its cells. Lines above it are a title."""
    filled = ((n, line) for n, line in enumerate(io.StringIO(text), start=1) if line.strip())
    top = [(number, line[:10_000]) for number, line in islice(filled, _TITLE_LINES)]
    if not top:
        raise TurnpathError(f"{path}: the file is empty. Copy or save it again.")
    for number, line in top:
        for separator in _SEPARATORS:
            headings = next(csv.reader([line], delimiter=separator))
            if sum(bool(set(_names(headings)) & set(known)) for known in _COLUMNS.values()) > 1:
                return number, separator, headings
    raise TurnpathError(
        f"{path}: has no header that Turnpath knows; it starts with {top[0][1].strip()!r:.80}. "
        f"{_WANTED}"
    )


def read_parquet(path: Path) -> Sheet:
    try:
        file = pq.ParquetFile(path.absolute())
        headings = file.schema_arrow.names
        chosen = _choose(path, headings)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
            raise TurnpathError(
                f"{path}: unpacks to over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it."
            )
        table = file.read([headings[index] for index in chosen.values()])
        columns = {name: _as_text(table[headings[index]]) for name, index in chosen.items()}
    except (pa.ArrowException, OSError) as error:
        raise TurnpathError(
            f"{path}: can't be read as Parquet ({error}). Give one whole Parquet file."
        ) from None
    every = (row for batch in pa.table(columns).to_batches(10_000) for row in batch.to_pylist())
    rows = ((f"row {n}", row) for n, row in enumerate(every, start=1) if any(row.values()))
    return Sheet(list(chosen), _unread(headings, chosen), rows)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column if pa.types.is_nested(column.type) else column.cast(pa.large_string())


def _names(headings: Sequence[str]) -> list[str]:
    """ "Dialogue ID" and "dialogueId" are both dialogue_id. Blank ones at the end don't count."""
    words = (re.sub(r"(?<=[a-z])(?=I[dD]\b)", " ", heading).lower() for heading in headings)
    names = ["_".join(re.findall(r"[^\W_]+", heading)) for heading in words]
    while names and not names[-1]:
        names.pop()
    return names


def _choose(path: Path, headings: Sequence[str]) -> dict[str, int]:
    """The index of each column to read."""
    names, chosen = _names(headings), {}
    for column, known in _COLUMNS.items():
        if name := next(filter(names.__contains__, known), None):
            if names.count(name) > 1:
                raise TurnpathError(f"{path}: has two columns named {name}. Keep one.")
            chosen[column] = names.index(name)
    if "messages" in chosen:
        form = {"messages"}
    elif "dialogue_id" in chosen and "question" in chosen:
        form = {"question", "answer", "turn", "speaker", "split"}
    elif "dialogue_id" in chosen and "content" in chosen:
        form = {"content", "role", "turn", "speaker", "split"}
    else:
        lacking = "their text" if "dialogue_id" in chosen else "which dialogue a row is of"
        raise TurnpathError(
            f"{path}: of its columns ({', '.join(names):.200}), none gives {lacking}. {_WANTED}"
        )
    form |= {"dialogue_id", "caption", "summary"}
    return {column: index for column, index in chosen.items() if column in form}


def _unread(headings: Sequence[str], chosen: dict[str, int]) -> list[str]:
    return [h.strip() for n, h in enumerate(headings) if h.strip() and n not in chosen.values()]
