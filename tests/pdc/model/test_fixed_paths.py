from collections import Counter

import torch

from pdc.data.batching import collate, training_rows
from pdc.model.fixed_paths import last_turns, random_turns
from tests.pdc.support import random_dialogue, word_rows

BATCH = collate(training_rows([random_dialogue(0, turns=4), random_dialogue(1, 1)], word_rows))


def test_last_turns():
    assert last_turns(BATCH, 2).tolist() == [
        [[1, 0, 0], [2, 1, 0], [3, 2, 1], [4, 3, 2]],
        [[1, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]],
    ]
    assert last_turns(BATCH, 10**9)[0, 3].tolist() == [4, 3, 2, 1]


def test_random_paths_fall_from_the_target_with_every_length_equally_likely():
    torch.manual_seed(0)
    drawn = (random_turns(BATCH, resample=True)[0, 3].tolist() for _ in range(800))
    paths = [tuple(filter(None, path)) for path in drawn]
    assert len(set(paths)) == 8
    assert all(path[0] == 4 and list(path) == sorted(path, reverse=True) for path in paths)
    assert all(160 < count < 240 for count in Counter(map(len, paths)).values())
