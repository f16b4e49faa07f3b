from collections import Counter

import torch

from pdc.data.batching import collate, training_rows
from pdc.model.fixed_paths import last_turns, latest_link, most_relevant, random_turns, wrong_paths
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


def test_the_latest_link_and_the_most_relevant_turns():
    dialogue = random_dialogue(0, turns=5)
    for turn, linked in zip(dialogue.turns, [[], [1], [], [1, 2], [1, 3, 4]], strict=True):
        turn.question_edges, turn.relevant = linked, linked
    batch = collate(word_rows(dialogue, [3, 4, 5]))
    assert latest_link(batch)[0].tolist() == [[3, 0], [4, 2], [5, 4]]
    assert most_relevant(batch, 2)[0].tolist() == [[3, 0, 0], [4, 2, 1], [5, 3, 1]]


def test_wrong_paths_take_as_many_other_turns_and_at_least_one():
    batch = collate(word_rows(random_dialogue(0, turns=5), [1, 2, 3, 4, 5]))
    paths = torch.tensor([[[1, 0, 0], [2, 1, 0], [3, 0, 0], [4, 3, 1], [5, 4, 2]]])
    first, second, third, *later = wrong_paths(batch, paths)[0].tolist()
    assert [first, second, *later] == [[1, 0, 0], [2, 0, 0], [4, 2, 0], [5, 3, 1]]
    assert third in ([3, 2, 0], [3, 1, 0])
