"""What `turnpath explain` was asked for, which dialogues that selects, and a page's limits."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dialogcore.errors import TurnpathError, first_few
from dialogcore.readers.dialogue_files import is_corpus_folder, read_dialogue_file, split_name
from dialogcore.readers.options import ReadOptions
from dialogcore.transcripts import Transcript, Turn
from pdc.video.settings import DescriptionSettings
from turnpath.api.tables import Tables, open_tables

MAX_DIALOGUES, MAX_TURNS = 1_000, 20_000
DEFAULT_DIALOGUES, DEFAULT_TURNS = 200, 5_000


@dataclass(frozen=True)
class Selection:
    """The dialogues that a page shows."""

    split: str
    ids: list[str]
    present: int
    """How many dialogues there were to choose from."""

    def counts(self) -> Counter[str]:
        shown = len(self.ids)
        return Counter(dialogues_shown=shown, dialogues_not_shown=self.present - shown)

    def rows(self, tables: Tables, names: Iterable[str]) -> dict[str, pa.Table]:
        """Give these dialogues' rows of each named table."""
        is_chosen = pc.field("dialogue_id").isin(self.ids)
        return {name: tables.table(name, self.split).filter(is_chosen) for name in names}


@dataclass(frozen=True)
class Selector:
    """Selects dialogues as `--dialogue`, `--split` and `--first` ask."""

    names: Sequence[str] = ()
    split: str | None = None
    first: int | None = None
    """How many to take from the start. Without this or `names`, the default limits apply."""

    def __post_init__(self) -> None:
        if self.names and self.first:
            raise TurnpathError("--dialogue and --first both choose dialogues. Give one of them.")

    def select(self, lengths: Mapping[str, int], split: str, place: object) -> Selection:
        """Choose from dialogues, given by their ids in file order, with their numbers of turns."""
        if absent := [name for name in self.names if name not in lengths]:
            raise TurnpathError(
                f"{place}: has no dialogue {absent[0]}. Its ids are {first_few(list(lengths))}."
            )
        totals = accumulate(islice(lengths.values(), DEFAULT_DIALOGUES))
        count = self.first or max(sum(total <= DEFAULT_TURNS for total in totals), 1)
        ids = list(dict.fromkeys(self.names or islice(lengths, count)))
        turns = sum(lengths[name] for name in ids)
        if len(ids) > MAX_DIALOGUES or turns > MAX_TURNS:
            raise TurnpathError(
                f"{place}: {len(ids):,} dialogues with {turns:,} turns were chosen, and a page "
                f"holds up to {MAX_DIALOGUES:,} with {MAX_TURNS:,} turns. Choose fewer."
            )
        return Selection(split, ids, len(lengths))

    def select_stored(self, tables: Tables) -> Selection:
        """Choose from stored tables. The default split is the one with the first id."""
        splits = [self.split] if self.split else tables.splits
        holding = [s for s in splits if self.names and self.names[0] in tables.dialogue_ids(s)]
        if len(holding) > 1:
            raise TurnpathError(
                f"Dialogue {self.names[0]} stands in {' and '.join(holding)}. Choose with --split."
            )
        split = (holding or splits)[0]
        turns = Counter(tables.table("turns", split)["dialogue_id"].to_pylist())
        lengths = {name: turns[name] for name in tables.dialogue_ids(split)}
        return self.select(lengths, split, f"split {', '.join(holding or splits)}")


@dataclass(frozen=True)
class Request:
    source: Path
    model: Path | None = None
    selector: Selector = field(default_factory=Selector)
    turn: int | None = None
    """The turn at which each dialogue opens."""
    answers: Path | None = None
    features: Path | None = None
    videos: Sequence[Path] = ()
    no_video: bool = False
    reading: ReadOptions | None = None
    describing: DescriptionSettings | None = None
    """How to caption a video that PDC reads, if its dialogue has no caption."""

    @property
    def is_tables_folder(self) -> bool:
        return self.source.is_dir() and not is_corpus_folder(self.source)

    def read_dialogues(self, counts: Counter[str]) -> tuple[Selection, list[Transcript]]:
        """Give the chosen dialogues' texts. `counts` gets what a file's reader left out."""
        source = self.source
        if not self.is_tables_folder:
            every = {one.id: one for one in read_dialogue_file(source, counts, self.reading)}
            lengths = {name: len(dialogue.turns) for name, dialogue in every.items()}
            selection = self.selector.select(lengths, split_name(source), source)
            return selection, [every[name] for name in selection.ids]
        tables, dialogues = open_tables(source), []
        selection = self.selector.select_stored(tables)
        for name in selection.ids:
            (head,), rows = (tables.rows(t, name, selection.split) for t in ("dialogues", "turns"))
            turns = list(map(_stored_turn, rows))
            dialogues.append(Transcript(name, turns, head["caption"], head["summary"]))
        return selection, dialogues


def _stored_turn(row: Mapping[str, Any]) -> Turn:
    columns = {"timestamp": row["timestamp"]} if row["timestamp"] else {}
    return Turn(row["question"], row["answer"], row["speaker"], columns, bool(row["asked_after"]))
