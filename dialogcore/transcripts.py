"""Dialogues as any file gives them, and the shards of `dialogues` and `turns` that they become."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from dialogcore.storage.tables import from_rows

UNDISCLOSED = "__UNDISCLOSED__"
# Shards depend on the data alone, so that tables are the same for any number of workers.
SHARD_TURNS = 2_500


@dataclass(slots=True)
class Turn:
    question: str
    answer: str | None = None
    speaker: str | None = None


@dataclass(slots=True)
class Transcript:
    id: str
    turns: list[Turn] = field(default_factory=list)
    caption: str | None = None
    summary: str | None = None
    group: str | None = None
    """Shared by dialogues that must stay in one split, such as the branches of one tree."""


def disclosed(answer: str | None) -> str | None:
    return None if (answer or "").strip().upper() == UNDISCLOSED else answer


def to_shards(dialogues: Sequence[Transcript], split: str) -> Iterator[dict[str, pa.Table]]:
    """The `dialogues` and `turns` tables of each shard, in order of dialogue id."""
    heads: list[tuple] = []
    turns: list[tuple] = []
    ordered = sorted(enumerate(dialogues), key=lambda item: item[1].id)
    for position, dialogue in ordered:
        key = (split, dialogue.id)
        heads.append((*key, position, dialogue.caption, dialogue.summary, None, dialogue.group))
        for number, turn in enumerate(dialogue.turns, start=1):
            turns.append((*key, number, turn.question, turn.answer, turn.speaker))
        if len(turns) >= SHARD_TURNS or position == ordered[-1][0]:
            yield {"dialogues": from_rows("dialogues", heads), "turns": from_rows("turns", turns)}
            heads, turns = [], []
