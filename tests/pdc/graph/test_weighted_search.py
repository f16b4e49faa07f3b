from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdc.graph import weighted_search
from pdc.graph.weighted_search import best_sets


def score_of(turns, worth, costs):
    return worth[list(turns)].max(0, initial=0).sum() - costs[list(turns)].sum()


def brute_force(worth, costs):
    turns = range(len(costs))[::-1]
    every = [one for size in turns for one in combinations(turns, size + 1)]
    keys = {one: (score_of(one, worth, costs), -len(one)) for one in every}
    best = max(keys.values())
    return sorted((one for one in every if keys[one] == best), reverse=True), best[0]


def random_problem(seed, turns, terms, highest):
    """Small values make many ties."""
    rng = np.random.default_rng(seed)
    worth = rng.integers(1, highest + 1, (turns, terms)) * (rng.random((turns, terms)) < 0.3)
    return worth, rng.integers(1, highest + 1, turns)


@settings(max_examples=400)
@given(st.integers(0), st.integers(1, 9), st.integers(0, 14), st.sampled_from([1, 2, 5, 1000]))
def test_search_equals_brute_force(seed, turns, terms, highest):
    worth, costs = random_problem(seed, turns, terms, highest)
    assert best_sets(worth, costs, 10_000) == (*brute_force(worth, costs), True)


def test_the_most_gainful_turn_may_be_in_no_best_set():
    worth = 10 * np.array([[0, 1, 1, 1, 1, 0], [1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])
    assert best_sets(worth, np.array([5, 5, 5]), 64) == ([(2, 1)], 50, True)


def test_the_latest_ties_are_kept():
    found = best_sets(np.full((100, 1), 5), np.ones(100, int), 3)
    assert found == ([(99,), (98,), (97,)], 4, True)


@pytest.mark.parametrize("budget", [0, 3])
def test_a_search_past_its_budget_gives_true_scores_and_says_so(monkeypatch, budget):
    monkeypatch.setattr(weighted_search, "BUDGET", budget)
    marks = set()
    for seed in range(40):
        worth, costs = random_problem(seed, 9, 12, 5)
        (sets, score, exact), best = best_sets(worth, costs, 10_000), brute_force(worth, costs)
        assert {score_of(one, worth, costs) for one in sets} == {score}
        assert (sets, score) == best if exact else score <= best[1]
        marks.add(exact)
    assert False in marks


def test_countless_ties_end_with_the_budget_and_a_best_set():
    sets, score, exact = best_sets(9 * np.tile(np.eye(12, dtype=int), (8, 1)), np.ones(96, int), 64)
    assert (len(sets), {len(one) for one in sets}, score, exact) == (64, {12}, 96, False)
