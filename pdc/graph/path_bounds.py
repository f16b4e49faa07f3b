"""What a path can still cover from a turn, and in how few steps. All sets are bit masks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_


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
