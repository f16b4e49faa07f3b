"""Which dialogues `turnpath explain` shows, and the limits of a page."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

import pyarrow as pa
import pyarrow.compute as pc

from dialogcore.errors import TurnpathError, first_few
from turnpath.api.tables import Tables

MAX_DIALOGUES, MAX_TURNS = 1_000, 20_000
DEFAULT_DIALOGUES, DEFAULT_TURNS = 200, 5_000


@dataclass(frozen=True)
class Chosen:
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
class Choice:
    names: Sequence[str] = ()
    split: str | None = None
    first: int | None = None
    """How many to take from the start. With neither this nor `names`, as many as is comfortable."""

    def __post_init__(self) -> None:
        if self.names and self.first:
            raise TurnpathError("--dialogue and --first both choose dialogues. Give one of them.")

    def among(self, lengths: Mapping[str, int], split: str, place: object) -> Chosen:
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
        return Chosen(split, ids, len(lengths))

    def in_tables(self, tables: Tables) -> Chosen:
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
        return self.among(lengths, split, f"split {', '.join(holding or splits)}")
