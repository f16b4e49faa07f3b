import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_graphs import every_path_search
from pdc.graph import path_search
from pdc.graph.path_search import best_paths


@settings(max_examples=600)
@given(st.integers(), st.integers(1, 11), st.sampled_from([0.2, 0.5, 0.9]), st.integers(1, 7))
def test_search_equals_exhaustive_search(seed, turn, density, subnodes):
    draw = random.Random(seed)
    steps = {k: [j for j in range(1, k) if draw.random() < density] for k in range(1, turn + 1)}
    covers = {k: draw.getrandbits(subnodes) & draw.getrandbits(subnodes) for k in range(1, turn)}
    assert best_paths(turn, steps, covers, 10_000) == every_path_search(turn, steps, covers)


def test_the_papers_three_candidates():
    """Section 3.3: of 5→4, 5→2 and 5→4→2, the last covers most."""
    assert best_paths(5, {5: [4, 2], 4: [2]}, {4: 0b011, 2: 0b110}, 64) == ([[5, 4, 2]], 3)


def dense(turn):
    return {k: list(range(k - 1, 0, -1)) for k in range(1, turn + 1)}


def test_ties_of_a_long_dense_dialogue_are_cut():
    paths, covered = best_paths(120, dense(120), {k: 1 << k % 4 for k in range(1, 120)}, 64)
    assert (len(set(map(tuple, paths))), covered) == (64, 4)
    assert all(sorted(step % 4 for step in path[1:]) == [0, 1, 2, 3] for path in paths)


def test_search_refuses_past_its_limit(monkeypatch):
    monkeypatch.setattr(path_search, "MAX_STATES", 1000)
    with pytest.raises(path_search.SearchTooLargeError):
        best_paths(60, dense(60), {k: 1 << k % 15 for k in range(1, 60)}, 64)
