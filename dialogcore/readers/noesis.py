"""Reading NOESIS files (DSTC7 track 1): their examples, and subtask 2's one pool of candidates."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from pydantic import Field

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.delimited import read_delimited
from dialogcore.readers.json_input import (
    MAX_CHARACTERS,
    MAX_ID_CHARACTERS,
    MAX_TURNS,
    Id,
    JsonObject,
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


class Utterance(JsonObject):
    utterance: Text
    speaker: Text | None = None


class Option(JsonObject):
    id: Id = Field(alias="candidate-id")
    utterance: Text


class _CorrectOption(JsonObject):
    id: Id = Field(alias="candidate-id")
    utterance: Text | None = None


class OfExample(JsonObject):
    id: Id = Field(alias="example-id")


class Example(OfExample):
    messages: list[Utterance] = Field(alias="messages-so-far", min_length=1, max_length=MAX_TURNS)
    options: list[Option] = Field([], alias="options-for-next", max_length=MAX_OPTIONS)
    answers: list[_CorrectOption] | None = Field(None, alias="options-for-correct-answers")
    profile: Any = None

    @property
    def right_ids(self) -> set[str] | None:
        """Give the right candidates' ids, which may be none, or None if the file doesn't say."""
        if self.answers is None:
            return None
        return {answer.id for answer in self.answers if answer.id.upper() != NONE}


OfExampleT = TypeVar("OfExampleT", bound=OfExample)


def by_example(
    path: Path, form: type[OfExampleT], expected: str
) -> Iterator[tuple[str, OfExampleT]]:
    """Yield the items of an array that has one for each example, each after its place."""
    first_seen: dict[str, str] = {}
    for position, item in stream_records(path, form, expected):
        place = f"{path}: {position} (example {item.id})"
        if len(first_seen) == MAX_EXAMPLES:
            raise TurnpathError(f"{place}: is past the limit of {MAX_EXAMPLES:,} examples.")
        if first_seen.setdefault(item.id, position) != position:
            raise TurnpathError(
                f"{place}: this example id already stands at {first_seen[item.id]}. Keep one, or "
                "give each its own id."
            )
        yield place, item


def read_examples(path: Path, pooled: bool = False) -> Iterator[Example]:
    """Yield a file's examples, each one checked.

    If they are `pooled`, one may list no candidates. Its options are then its right answers.
    """
    expected = (
        '[{"example-id", "messages-so-far": [{"speaker", "utterance"}], '
        '"options-for-next": [{"candidate-id", "utterance"}]}]'
    )
    for place, example in by_example(path, Example, expected):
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
        _add_candidate(texts, option.id, option.utterance, place)
    if absent := sorted((example.right_ids or set()) - texts.keys()):
        raise TurnpathError(
            f"{place}: the right answer {absent[0]} is not among the candidates. Add it to "
            f"options-for-next, or write {NONE} as the answer's id if no candidate is right."
        )


def _add_candidate(texts: dict[str, str], name: str, text: str, place: str) -> None:
    if texts.setdefault(name, text) != text:
        raise TurnpathError(
            f"{place}: candidate id {name} stands for two texts. Give each its own id."
        )
    if name.upper() == NONE:
        raise TurnpathError(
            f"{place}: a candidate has the id {name}, which means that none is right. Remove it, "
            "or give it another id."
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
        _add_candidate(pool, name, text, f"{path}: {place}")
        if len(pool) > MAX_POOL:
            raise TurnpathError(
                f"{path}: {place}: is past the limit of {MAX_POOL:,} candidates. Split the pool."
            )
    if not any(pool.values()):
        raise TurnpathError(f"{path}: has no candidates with a text. {_FORM}")
    return pool


def _from_json(path: Path) -> _Entries:
    options = stream_records(path, Option, '[{"candidate-id", "utterance"}]')
    return ((place, option.id, option.utterance) for place, option in options)


def _from_table(path: Path) -> _Entries:
    table = read_delimited(path, lambda names: bool(_columns(names)), raw_tsv=True)
    id_column, text_column = _columns(table.names) or (0, 1)
    width = len(table.names) or 2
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
        if not table.header and " " in name:
            raise TurnpathError(
                f"{path}: {place}: starts with {name[:40]!r}, which looks like no id. {_FORM} If "
                "it is one, add the header candidate-id, utterance."
            )
        yield place, name, text


def _columns(names: Sequence[str]) -> tuple[int, int] | None:
    """Give the columns of the id and the text, if these names are a header."""
    ids, texts = ([names.index(n) for n in own if n in names] for own in (_ID_NAMES, _TEXT_NAMES))
    return (ids[0], texts[0]) if ids and texts else None
