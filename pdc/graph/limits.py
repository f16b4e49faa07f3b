"""The limit on dialogues whose graphs hold every pair of turns."""

import polars as pl

from dialogcore.errors import TurnpathError
from pdc.graph.side_questions import LAST_SEEN

MAX_TURNS_OF_EVERY_PAIR = 1_000


def require_short_enough(turns: pl.DataFrame, semantics: str) -> None:
    """Raise TurnpathError if `global` or `full` semantics meet a dialogue past their limit."""
    if semantics == "compositional":
        return
    long = turns.filter(LAST_SEEN >= MAX_TURNS_OF_EVERY_PAIR)
    if len(long):
        raise TurnpathError(
            f"split {long['split'][0]}, dialogue {long['dialogue_id'][0]}: has more than "
            f"{MAX_TURNS_OF_EVERY_PAIR:,} turns, the limit of {semantics} semantics, which store "
            "every pair of turns. Use compositional semantics, or split the dialogue."
        )
