"""Reading the one pool of candidates that all examples of NOESIS subtask 2 share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.delimited import read_delimited
from dialogcore.readers.common.fields import snake_case
from dialogcore.readers.json_input import MAX_CHARACTERS, MAX_ID_CHARACTERS, stream_records
from dialogcore.readers.noesis import Option
from dialogcore.storage.schemas import NONE

MAX_POOL = 1_000_000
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
    table = read_delimited(path, lambda cells: bool(_columns(cells)), raw_tsv=True)
    header = table.header.cells if table.header else []
    id_column, text_column = _columns(header) or (0, 1)
    width = len(header) or 2
    for line, cells, _ in table.rows:
        place = f"line {line}"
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
