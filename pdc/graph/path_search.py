"""A* search for a turn's best paths, over (turn, covered sub-nodes) states, within a budget.

Listing every path would cost 2^t. Sets of turns and of the answer's sub-nodes are bit masks, and
all states with one path length and one covered set are expanded together.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from heapq import heapify, heappop, heappush
from itertools import islice
from operator import or_
from typing import NamedTuple

BUDGET = 30_000
"""Operations on sets for each turn. A search that is still unfinished gets as many again."""
_GREEDY_WIDTH = 64


def members(mask: int) -> Iterator[int]:
    """Give the numbers of a mask's set bits, the highest first."""
    while mask:
        highest = mask.bit_length() - 1
        yield highest
        mask ^= 1 << highest


class Graph:
    """A dialogue's edges, from each turn's list of targets. They lead only to earlier turns, so
    the part below a turn is the same whatever follows it, and every turn's search shares them."""

    def __init__(self, turns: int, targets: Mapping[int, Sequence[int]]) -> None:
        self.steps, self.sources = [0] * (turns + 1), [0] * (turns + 1)
        self.ancestors = [1 << turn for turn in range(turns + 1)]
        """For each turn, itself and the turns from which a path leads to it."""
        for source in sorted(targets, reverse=True):
            itself, above = 1 << source, self.ancestors[source]
            self.steps[source] = sum(1 << target for target in targets[source])
            for target in targets[source]:
                self.sources[target] |= itself
                self.ancestors[target] |= above


class Bounds:
    """Optimistic estimates for one answer, given the sub-nodes that each turn covers."""

    def __init__(self, graph: Graph, covers: Mapping[int, int]) -> None:
        leading: dict[int, int] = defaultdict(int)
        for turn, covered in covers.items():
            leading[covered] |= graph.ancestors[turn]
        self._leading_to: dict[int, int] = defaultdict(int)
        beside: dict[int, int] = defaultdict(int)
        for covered, turns in leading.items():
            for subnode in members(covered):
                self._leading_to[1 << subnode] |= turns
                beside[1 << subnode] |= covered
        self._beside = sorted(beside.items(), key=lambda item: (item[1].bit_count(), item[0]))
        self.coverable = reduce(or_, leading).bit_count()
        self.work = 0
        self._apart: dict[int, int] = {}
        self._losing: dict[tuple[int, int], int] = {}

    def steps_left(self, covered: int, lost: int) -> int:
        """Give the fewest steps that could cover all other sub-nodes but `lost` of them."""
        if covered.bit_count() + lost >= self.coverable:
            return 0
        if covered not in self._apart:
            # Sub-nodes of which no two share a turn need a step each.
            count, taken = 0, covered
            for subnode, others in self._beside:
                if not taken & subnode:
                    count, taken = count + 1, taken | others
            self._apart[covered] = count
            self.work += self.coverable // 4
        return max(self._apart[covered] - lost, 1)

    def losing_at_most(self, covered: int, lost: int) -> int:
        """Give the turns from which at most `lost` of the other sub-nodes are out of reach."""
        if (covered, lost) not in self._losing:
            within = [-1] * (lost + 1)
            for subnode, turns in self._leading_to.items():
                if not covered & subnode:
                    for count in range(lost, 0, -1):
                        within[count] = within[count] & turns | within[count - 1]
                    within[0] &= turns
            self._losing[covered, lost] = within[lost]
            self.work += (self.coverable - covered.bit_count()) * (lost + 1)
        return self._losing[covered, lost]


class BestPaths(NamedTuple):
    paths: list[list[int]]
    covered: int
    exact: bool
    """False if the budget ran out, so that a better path or further ties may exist."""


def best_paths(
    turn: int, first_steps: Sequence[int], graph: Graph, covers: Mapping[int, int], max_ties: int
) -> BestPaths:
    """Give the shortest paths of the highest coverage, at most `max_ties` of them.

    A path goes from `turn` to one of `first_steps`, and then along `graph`. `covers[k]` is the set
    of the answer's sub-nodes that link to turn k.
    """
    first = sum(1 << step for step in first_steps)
    reachable = {k: covered for k, covered in covers.items() if graph.ancestors[k] & first}
    if not any(reachable.values()):
        return BestPaths([[turn]], 0, True)
    search = _Search(graph, reachable, first)
    if not (exact := search.run_to_optimum()):
        search.run_greedily()
    paths = ([turn, *path] for path in search.best_found())
    return BestPaths(sorted(islice(paths, max_ties), reverse=True), search.best[0], exact)


class _Search:
    def __init__(self, graph: Graph, covers: Mapping[int, int], first: int) -> None:
        self.graph, self.covers, self.bounds = graph, covers, Bounds(graph, covers)
        self.turns_by_cover: dict[int, int] = defaultdict(int)
        for turn, covered in covers.items():
            self.turns_by_cover[covered] |= 1 << turn
        self.turns_by_cover[0] |= ~sum(self.turns_by_cover.values())
        self.reached: dict[int, dict[int, int]] = defaultdict(dict)
        """By covered set and number of steps, the turns that some path ends in."""
        self.waiting: dict[tuple[int, int, int], int] = {}
        """The turns to expand, by sub-nodes that are out of reach, steps and covered set."""
        self.queue: list[tuple[int, int, int, int]] = []
        self.best = (0, 0)
        """The highest coverage so far, and less the fewest steps to it."""
        self.work, self.is_greedy = 0, False
        self._arrive(0, 1, 0, first)

    def run_to_optimum(self) -> bool:
        """Expand all that could beat or tie the best path. Give False if the budget ends first."""
        while self.queue:
            lost, length, *_ = self.queue[0]
            if (self.bounds.coverable - lost, -length) < self.best:
                break
            if self.work + self.bounds.work > BUDGET:
                return False
            self._expand()
        return True

    def run_greedily(self) -> None:
        """Expand what is nearest to its goal first, which ends sooner and proves nothing."""
        self.is_greedy, limit = True, self.work + self.bounds.work + BUDGET
        self.queue = [self._entry(*key) for key in self.waiting]
        heapify(self.queue)
        while self.queue and self.work + self.bounds.work < limit:
            if self.bounds.coverable - self._expand(_GREEDY_WIDTH) <= self.best[0]:
                return

    def _entry(self, lost: int, steps: int, covered: int) -> tuple[int, int, int, int]:
        left = self.bounds.steps_left(covered, lost)
        return lost, left if self.is_greedy else steps + left, steps, covered

    def _wait(self, lost: int, steps: int, covered: int, turns: int) -> None:
        key = lost, steps, covered
        if key not in self.waiting:
            heappush(self.queue, self._entry(*key))
        self.waiting[key] = self.waiting.get(key, 0) | turns

    def _expand(self, width: int | None = None) -> int:
        lost, _, steps, covered = heappop(self.queue)
        turns = self.waiting.pop((lost, steps, covered))
        hopeful = turns & self.bounds.losing_at_most(covered, lost)
        if hopeful != turns:
            self._wait(lost + 1, steps, covered, turns ^ hopeful)
        if covered.bit_count() + lost < self.bounds.coverable:
            following = 0
            for turn in islice(members(hopeful), width):
                following |= self.graph.steps[turn]
                self.work += 1
            self._arrive(lost, steps + 1, covered, following)
        return lost

    def _arrive(self, lost: int, steps: int, before: int, turns: int) -> None:
        self.work += len(self.turns_by_cover) if turns else 1
        for own, owners in self.turns_by_cover.items() if turns else ():
            if new := turns & owners:
                covered = before | own
                by_steps = self.reached[covered]
                # A state is dropped only if it was reached before, and in no more steps.
                for other, seen in by_steps.items():
                    if other <= steps:
                        new &= ~seen
                self.work += len(by_steps)
                if new:
                    by_steps[steps] = by_steps.get(steps, 0) | new
                    self.best = max(self.best, (covered.bit_count(), -steps))
                    self._wait(lost, steps, covered, new)

    def best_found(self) -> Iterator[list[int]]:
        """Give the best paths without their first turn, by walking back from their ends."""
        most, length = self.best[0], -self.best[1]
        levels: dict[int, dict[int, int]] = defaultdict(dict)
        for covered, by_steps in self.reached.items():
            for steps, turns in by_steps.items():
                levels[steps][covered] = turns
        parents: dict[tuple[int, int, int], list[int]] = {}

        def extended(path: list[int], covered: int) -> Iterator[tuple[list[int], int]]:
            level, own = levels[length - len(path)], self.covers.get(path[0], 0)
            if (key := (len(path), covered, own)) not in parents:
                parents[key] = [before for before in level if before | own == covered]
            for before in parents[key]:
                for turn in members(level[before] & self.graph.sources[path[0]]):
                    yield [turn, *path], before

        ends = (end for end in levels[length].items() if end[0].bit_count() == most)
        stack: list[Iterator[tuple[list[int], int]]] = [
            (([turn], covered) for covered, turns in ends for turn in members(turns))
        ]
        while stack:
            if (found := next(stack[-1], None)) is None:
                stack.pop()
            elif len(found[0]) == length:
                yield found[0]
            else:
                stack.append(extended(*found))
