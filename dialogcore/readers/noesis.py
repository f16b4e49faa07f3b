"""Reading NOESIS files (DSTC7 track 1): their examples, and subtask 2's one pool of candidates."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import Field

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.delimited import read_delimited
from dialogcore.readers.common.fields import snake_case
from dialogcore.readers.json_input import (
    MAX_CHARACTERS,
    MAX_ID_CHARACTERS,
    MAX_TURNS,
    Id,
    Record,
    Text,
    stream_records,
)
from dialogcore.storage.examples import ExampleRecord, example_shards
from dialogcore.storage.schemas import NONE

MAX_OPTIONS = 10_000
MAX_EXAMPLES = 5_000_000
MAX_POOL = 1_000_000
_ID_NAMES, _TEXT_NAMES = ("candidate_id", "id"), ("utterance", "text", "response", "reply")
_FORM = "Write a candidate on each line: its id, a tab and its text."

_Entries = Iterator[tuple[str, str, str]]
"""Each candidate's place in the file, id and text."""


class Message(Record):
    utterance: Text
    speaker: Text | None = None


class Option(Record):
    id: Id = Field(alias="candidate-id")
    utterance: Text


class RightAnswer(Record):
    id: Id = Field(alias="candidate-id")
    utterance: Text | None = None


class Example(Record):
    id: Id = Field(alias="example-id")
    messages: list[Message] = Field(alias="messages-so-far", min_length=1, max_length=MAX_TURNS)
    options: list[Option] = Field([], alias="options-for-next", max_length=MAX_OPTIONS)
    answers: list[RightAnswer] | None = Field(None, alias="options-for-correct-answers")
    profile: Any = None

    @property
    def right_ids(self) -> set[str] | None:
        """Empty if no candidate is right, and None if the file doesn't say."""
        if self.answers is None:
            return None
        return {answer.id for answer in self.answers if answer.id.upper() != NONE}


def read_examples(path: Path, pooled: bool = False) -> Iterator[Example]:
    """Yield a file's examples, each one checked.

    If they are `pooled`, one may list no candidates. Its options are then its right answers.
    """
    expected = (
        '[{"example-id", "messages-so-far": [{"speaker", "utterance"}], '
        '"options-for-next": [{"candidate-id", "utterance"}]}]'
    )
    first_seen: dict[str, int] = {}
    for position, example in enumerate(stream_records(path, Example, expected)):
        place = f"{path}: [{position}] (example {example.id})"
        if position == MAX_EXAMPLES:
            raise TurnpathError(f"{place}: is past the limit of {MAX_EXAMPLES:,} examples.")
        if first_seen.setdefault(example.id, position) != position:
            raise TurnpathError(
                f"{place}: this example id already stands at [{first_seen[example.id]}]. Keep "
                "one, or give each its own id."
            )
        if example.options:
            _check_options(example, place)
        elif pooled:
            example.options = _right_options(example)
        else:
            raise TurnpathError(
                f"{place}: options-for-next must hold at least 1 candidate. If all examples share "
                "one pool, as in subtask 2, name its file with --pool."
            )
        yield example


def _right_options(example: Example) -> list[Option]:
    return [
        Option.model_validate({"candidate-id": answer.id, "utterance": answer.utterance})
        for answer in example.answers or ()
        if answer.id.upper() != NONE and answer.utterance is not None
    ]


def _check_options(example: Example, place: str) -> None:
    texts: dict[str, str] = {}
    for option in example.options:
        if texts.setdefault(option.id, option.utterance) != option.utterance:
            raise TurnpathError(
                f"{place}: candidate id {option.id} stands for two texts. Give each its own id."
            )
        if option.id.upper() == NONE:
            raise TurnpathError(
                f"{place}: a candidate has the id {option.id}, which means that none is right. "
                "Remove it from options-for-next, or give it another id."
            )
    if absent := sorted((example.right_ids or set()) - texts.keys()):
        raise TurnpathError(
            f"{place}: the right answer {absent[0]} is not among the candidates. Add it to "
            f"options-for-next, or write {NONE} as the answer's id if no candidate is right."
        )


def to_shards(examples: Iterable[Example], split: str) -> Iterator[dict[str, pa.Table]]:
    """Give the examples as shards of tables, in file order."""
    return example_shards(map(_record, examples), split)


def _record(example: Example) -> ExampleRecord:
    right = example.right_ids
    return ExampleRecord(
        example.id,
        [(message.utterance, message.speaker) for message in example.messages],
        [(o.id, o.utterance, None if right is None else o.id in right) for o in example.options],
        None if example.profile is None else json.dumps(example.profile),
    )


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
