"""Dialogues as any file gives them, and the shards of `dialogues` and `turns` that they become."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from dialogcore.storage.spool import Spool
from dialogcore.storage.tables import from_rows

UNDISCLOSED = "__UNDISCLOSED__"
# Shards depend on the data alone, so that tables are the same for any number of workers.
SHARD_TURNS = 2_500
SHARD_CHARACTERS = 10_000_000
_SMALLEST_HALF = 1_500


@dataclass(slots=True)
class Turn:
    question: str
    answer: str | None = None
    speaker: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """The turn's further values in `turns`: `reply_to`, `timestamp` and the user's own."""
    is_side: bool = False
    """A side question follows all messages. It sees them, and no turn sees it."""


@dataclass(slots=True)
class Transcript:
    id: str
    turns: list[Turn] = field(default_factory=list)
    caption: str | None = None
    summary: str | None = None
    group: str | None = None
    """Shared by dialogues that must stay in one split, such as the branches of one tree."""
    columns: Mapping[str, str | None] = field(default_factory=dict)
    """The user's own values for the whole dialogue, which `turns` repeats on each of its rows."""

    @property
    def messages(self) -> list[Turn]:
        """The turns that are no side questions."""
        return [turn for turn in self.turns if not turn.is_side]


def disclosed(answer: str | None) -> str | None:
    return None if (answer or "").strip().upper() == UNDISCLOSED else answer


def count_characters(dialogue: Transcript) -> int:
    """Count the characters that a dialogue puts into `dialogues` and `turns`."""
    texts = [dialogue.caption, dialogue.summary]
    for turn in dialogue.turns:
        texts += [turn.question, turn.answer, turn.speaker, *turn.columns.values()]
    repeated = sum(map(len, filter(None, dialogue.columns.values()))) * len(dialogue.turns)
    return repeated + sum(map(len, filter(None, texts)))


def to_shards(dialogues: Iterable[Transcript], split: str) -> Iterator[dict[str, pa.Table]]:
    """Yield the `dialogues` and `turns` tables of each shard, in order of dialogue id.

    The dialogues are sorted on disk, so only one shard is in memory at a time.
    """
    spool, names, total = Spool[tuple[int, Transcript]](), set[str](), 0
    for position, dialogue in enumerate(dialogues):
        spool.add(dialogue.id, (position, dialogue))
        names.update(dialogue.columns, *(turn.columns for turn in dialogue.turns))
        total += len(dialogue.turns)
    # An even number of equal shards, so that no worker is left with the last one on its own.
    count = 2 * math.ceil(total / (2 * SHARD_TURNS)) or 1
    shard_turns = min(SHARD_TURNS, max(math.ceil(total / count), _SMALLEST_HALF))
    shard, turns, characters = [], 0, 0
    for position, dialogue in spool.by_key():
        shard.append((position, dialogue))
        turns += len(dialogue.turns)
        characters += count_characters(dialogue)
        if turns >= shard_turns or characters >= SHARD_CHARACTERS:
            yield _tables(shard, split, sorted(names))
            shard, turns, characters = [], 0, 0
    if shard:
        yield _tables(shard, split, sorted(names))


def _tables(
    shard: Sequence[tuple[int, Transcript]], split: str, names: Sequence[str]
) -> dict[str, pa.Table]:
    heads, turns, further = [], [], []
    for position, dialogue in shard:
        key = (split, dialogue.id)
        heads.append((*key, position, dialogue.caption, dialogue.summary, None, dialogue.group))
        last = len(dialogue.messages)
        for number, turn in enumerate(dialogue.turns, start=1):
            after = last if turn.is_side else None
            turns.append(
                (*key, number, turn.question, turn.answer, turn.speaker, None, None, after)
            )
            further.append({**dialogue.columns, **turn.columns})
    rows = from_rows("turns", turns)
    for name in names:
        column = pa.array([row.get(name) for row in further], pa.string())
        if name in rows.column_names:
            rows = rows.set_column(rows.column_names.index(name), name, column)
        else:
            rows = rows.append_column(name, column)
    return {"dialogues": from_rows("dialogues", heads), "turns": rows}
