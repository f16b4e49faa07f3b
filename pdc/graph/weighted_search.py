"""Branch and bound for the set of turns whose weighted coverage most exceeds its cost.

This is the facility location problem. All values are whole numbers, so that ties are exact.
"""

from typing import NamedTuple

import numpy as np

BUDGET = 300
"""How often one turn's search may leave the greedy choice."""


class BestSets(NamedTuple):
    sets: list[tuple[int, ...]]
    score: int
    exact: bool
    """False if the budget ran out, so that a better set or further ties may exist."""


def best_sets(worth: np.ndarray, costs: np.ndarray, max_ties: int) -> BestSets:
    """Give the smallest non-empty sets of the highest score, at most `max_ties` of them.

    `worth` is [turns, terms], and `costs` are positive. A set scores each term's highest worth
    among its turns, less its turns' costs. Each set, and the list of them, is in falling order.
    """
    alone = worth.sum(1) - costs
    search = _Search(worth, costs, int(alone.max()))
    search.ties = [(turn,) for turn in np.flatnonzero(alone == alone.max()).tolist()]
    search.extend((), np.zeros(worth.shape[1], worth.dtype), 0, np.arange(len(costs))[::-1])
    ties = sorted({tuple(sorted(tie, reverse=True)) for tie in search.ties}, reverse=True)
    return BestSets(ties[:max_ties], search.best[0], search.exact)


class _Search:
    def __init__(self, worth: np.ndarray, costs: np.ndarray, best_alone: int) -> None:
        self.worth, self.costs = worth, costs
        self.best, self.ties = (best_alone, -1), list[tuple[int, ...]]()
        """The highest score so far with less its set's size, and the sets that have both."""
        self.work, self.exact = 0, True

    def extend(
        self, chosen: tuple[int, ...], covered: np.ndarray, score: int, turns: np.ndarray
    ) -> None:
        """Try the sets that add some of `turns` to `chosen`, the most gainful turn first."""
        added = (self.worth[turns] - covered).clip(0)
        gains = added.sum(1) - self.costs[turns]
        # Gains only shrink as a set grows, so a turn without one is in no smallest best set.
        order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
        turns, added, gains = turns[order], added[order], gains[order]
        if not len(turns):
            return
        # The turns from each place on can add no more than each term's best worth among them.
        at_most = np.maximum.accumulate(added[::-1])[::-1].sum(1)
        least_costs = np.sort(self.costs[turns]).cumsum()
        for place, turn in enumerate(turns.tolist()):
            summed = gains[place:].cumsum()
            bounds = np.minimum(summed, at_most[place] - least_costs[: len(summed)])
            if (score + bounds.max(), -len(chosen) - 1 - bounds.argmax()) < self.best:
                return
            self.work += place > 0
            if self.work > BUDGET:
                self.exact = False
                return
            own, total = (*chosen, turn), score + int(gains[place])
            if (total, -len(own)) > self.best:
                self.best, self.ties = (total, -len(own)), []
            if (total, -len(own)) == self.best:
                self.ties.append(own)
            if len(summed) > 1:
                self.extend(own, covered + added[place], total, turns[place + 1 :])
