"""Which dialogues `turnpath explain` shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from dialogcore.errors import TurnpathError, first_few
from turnpath.api.tables import Tables

MAX_DIALOGUES = 50


@dataclass(frozen=True)
class Choice:
    names: Sequence[str]
    """With none, the first dialogue."""
    split: str | None

    def __post_init__(self) -> None:
        if len(self.names) > MAX_DIALOGUES:
            raise TurnpathError(f"A page holds up to {MAX_DIALOGUES} dialogues. Name fewer.")

    def among(self, present: Sequence[str], place: object) -> list[str]:
        if absent := [name for name in self.names if name not in present]:
            raise TurnpathError(
                f"{place}: has no dialogue {absent[0]}. Its ids are {first_few(present)}."
            )
        return list(dict.fromkeys(self.names or present[:1]))

    def in_tables(self, tables: Tables) -> tuple[str, list[str]]:
        """Give the split and the ids to show. The default split is the one with the first id."""
        splits = [self.split] if self.split else tables.splits
        holding = [s for s in splits if self.names and self.names[0] in tables.dialogue_ids(s)]
        if len(holding) > 1:
            raise TurnpathError(
                f"Dialogue {self.names[0]} stands in {' and '.join(holding)}. Choose with --split."
            )
        place = f"split {', '.join(holding or splits)}"
        split = (holding or splits)[0]
        return split, self.among(tables.dialogue_ids(split), place)
