import random
from functools import reduce
from itertools import pairwise
from operator import or_

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_graphs import every_path_search
from pdc.graph import path_search
from pdc.graph.path_search import Graph


def search(turn, steps, covers, max_ties=64):
    return path_search.best_paths(turn, steps[turn], Graph(max(steps), steps), covers, max_ties)


def random_graph(seed, turn, density, subnodes):
    draw = random.Random(seed)
    steps = {k: [j for j in range(1, k) if draw.random() < density] for k in range(1, turn + 1)}
    covers = {k: draw.getrandbits(subnodes) & draw.getrandbits(subnodes) for k in range(1, turn)}
    return steps, {k: covered for k, covered in covers.items() if draw.random() < 0.8}


@settings(max_examples=600)
@given(st.integers(), st.integers(1, 11), st.sampled_from([0.2, 0.5, 0.9]), st.integers(1, 12))
def test_search_equals_exhaustive_search(seed, turn, density, subnodes):
    steps, covers = random_graph(seed, turn, density, subnodes)
    assert search(turn, steps, covers, 10_000) == (*every_path_search(turn, steps, covers), True)


def test_the_papers_three_candidates():
    """Section 3.3: of 5→4, 5→2 and 5→4→2, the last covers most."""
    assert search(5, {5: [4, 2], 4: [2]}, {4: 0b011, 2: 0b110}) == ([[5, 4, 2]], 3, True)


def dense(turn):
    return {k: list(range(k - 1, 0, -1)) for k in range(1, turn + 1)}


def test_ties_of_a_long_dense_dialogue_are_cut():
    paths, covered, exact = search(120, dense(120), {k: 1 << k % 4 for k in range(1, 120)})
    assert (len(set(map(tuple, paths))), covered, exact) == (64, 4, True)
    assert all(sorted(step % 4 for step in path[1:]) == [0, 1, 2, 3] for path in paths)


def test_a_search_past_its_budget_still_finds_a_best_path_but_says_that_it_may_not():
    paths, covered, exact = search(60, dense(60), {k: 1 << k % 15 for k in range(1, 60)})
    assert (covered, exact) == (15, False)
    assert {len(path) for path in paths} == {16}


@pytest.mark.parametrize("budget", [0, 30, 300])
def test_under_any_budget_paths_are_true_and_later_turns_change_nothing(monkeypatch, budget):
    monkeypatch.setattr(path_search, "BUDGET", budget)
    results = []
    for seed in range(60):
        steps, covers = random_graph(seed, 20, 0.4, 14)
        covers = {k: covered for k, covered in covers.items() if k < 13}
        paths, covered, exact = found = search(13, steps, covers, 10_000)
        assert found == search(13, {k: steps[k] for k in range(1, 14)}, covers, 10_000)
        for path in paths:
            assert all(target in steps[source] for source, target in pairwise(path))
            assert reduce(or_, (covers.get(k, 0) for k in path)).bit_count() == covered
        assert not exact or (paths, covered) == every_path_search(13, steps, covers)
        results.append(exact)
    assert not all(results)
