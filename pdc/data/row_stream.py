"""A split's rows for training, with only a few of its shards in memory at a time."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from dialogcore.runtime.devices import on_gpu
from pdc.data.batching import MakeRows, group_rows, training_rows
from pdc.data.dialogues import Dialogue, shuffle_key
from pdc.data.rows import Row

Shards = Sequence[Iterable[Dialogue]]
"""Each shard gives its dialogues anew whenever it is iterated."""

SHARDS_HELD = 8
# Reading rows again takes longer than a GPU trains on them. AVSD's have 2.3 million words.
_WORDS_KEPT_FOR_A_GPU = 4_000_000


class RowStream:
    def __init__(self, shards: Shards, make_rows: MakeRows) -> None:
        self._shards, self._make_rows = shards, make_rows
        self._kept: dict[int, list[Row]] = {}
        self.row_count = self.turns_cut = 0
        self.answer_lengths: Counter[int] = Counter()
        """How many target turns have an answer of each number of tokens."""
        room = _WORDS_KEPT_FOR_A_GPU if on_gpu() else 0
        for number, shard in enumerate(shards):
            rows = training_rows(shard, make_rows)
            self.row_count += len(rows)
            self.turns_cut += sum(len(r.targets) for r in rows if r.tokens_cut or r.skipped_turns)
            self.answer_lengths.update(n for row in rows for n in Counter(row.answers[1]).values())
            room -= sum(row.history.shape[1] + len(row.next_words) for row in rows)
            if room > 0 or len(shards) <= SHARDS_HELD:
                self._kept[number] = rows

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
        numbers = list(range(len(self._shards)))
        if rng and len(numbers) > SHARDS_HELD:
            numbers = rng.sample(numbers, len(numbers))
        for start in range(0, len(numbers), SHARDS_HELD):
            rows = chain.from_iterable(map(self._rows_of, numbers[start : start + SHARDS_HELD]))
            yield sorted(rows, key=lambda row: shuffle_key(row.dialogue.dialogue_id))

    def _rows_of(self, number: int) -> list[Row]:
        return self._kept.get(number) or training_rows(self._shards[number], self._make_rows)
