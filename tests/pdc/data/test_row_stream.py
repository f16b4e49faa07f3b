import gc
import random

import pytest

from pdc.data.dialogues import Dialogue
from pdc.data.row_stream import SHARDS_HELD, RowStream
from tests.pdc.support import random_dialogue, word_rows


class Shard:
    def __init__(self, number):
        self.seeds = range(10 * number, 10 * number + 1 + number % 3)

    def __iter__(self):
        return (random_dialogue(seed, streams={"streamed": 1}) for seed in self.seeds)


def ids(groups):
    return [[row.dialogue.dialogue_id for row in group] for group in groups]


@pytest.mark.parametrize("count", [1, SHARDS_HELD, SHARDS_HELD + 1, 5 * SHARDS_HELD])
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_an_epoch_has_each_row_once_in_as_many_batches_as_promised(count, size):
    shards = list(map(Shard, range(count)))
    stream = RowStream(shards, word_rows)
    for rng in (None, random.Random(0), random.Random(1)):
        groups = ids(stream.groups(size, rng))
        assert len(groups) == stream.batch_count(size)
        assert sorted(name for group in groups for name in group) == sorted(
            f"D{seed}" for shard in shards for seed in shard.seeds
        )


def test_only_one_window_of_shards_is_held_and_windows_vary():
    stream = RowStream(list(map(Shard, range(6 * SHARDS_HELD))), word_rows)
    held = [
        sum(type(thing) is Dialogue and "streamed" in thing.video for thing in gc.get_objects())
        for _ in stream.groups(10, random.Random(0))
    ]
    assert max(held) <= 3 * SHARDS_HELD + 10 < stream.row_count / 2
    first, second = (ids(stream.groups(1, random.Random(seed)))[:SHARDS_HELD] for seed in (0, 1))
    assert sorted(first) != sorted(second)
