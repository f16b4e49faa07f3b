"""A split's rows for training, with only a few of its shards in memory at a time."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence

from pdc.data.batching import MakeRows, group_rows, training_rows
from pdc.data.dialogues import Dialogue, shuffle_key
from pdc.data.rows import Row

Shards = Sequence[Iterable[Dialogue]]
"""Each shard gives its dialogues anew whenever it is iterated."""

SHARDS_HELD = 8


class RowStream:
    def __init__(self, shards: Shards, make_rows: MakeRows) -> None:
        self._shards, self._make_rows = shards, make_rows
        self._all_rows = self._rows_of(shards) if len(shards) <= SHARDS_HELD else None
        turns_cut = [
            len(row.targets) if row.tokens_cut or row.skipped_turns else 0
            for rows in self._chunks(None)
            for row in rows
        ]
        self.row_count, self.turns_cut = len(turns_cut), sum(turns_cut)

    def batch_count(self, size: int) -> int:
        return math.ceil(self.row_count / size)

    def groups(self, size: int, rng: random.Random | None) -> Iterator[list[Row]]:
        """Yield every row once, in `batch_count` groups. `rng` varies their members and order."""
        waiting: list[Row] = []
        unseen = self.row_count
        for rows in self._chunks(rng):
            unseen -= len(rows)
            waiting += rows
            # Rows that don't fill a batch wait for the next chunk of shards.
            ready = len(waiting) - (len(waiting) % size if unseen else 0)
            yield from group_rows(waiting[:ready], size, rng)
            del waiting[:ready], rows

    def _chunks(self, rng: random.Random | None) -> Iterator[list[Row]]:
        if self._all_rows is not None:
            yield self._all_rows
            return
        shards = rng.sample(self._shards, len(self._shards)) if rng else self._shards
        for start in range(0, len(shards), SHARDS_HELD):
            yield self._rows_of(shards[start : start + SHARDS_HELD])

    def _rows_of(self, shards: Shards) -> list[Row]:
        dialogues = [dialogue for shard in shards for dialogue in shard]
        dialogues.sort(key=lambda dialogue: shuffle_key(dialogue.dialogue_id))
        return training_rows(dialogues, self._make_rows)
