"""Breadth-first search for a turn's best paths, over (turn, covered sub-nodes) states.

Sets of answer sub-nodes are bit masks. Listing every path would cost 2^t.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

MAX_STATES = 200_000

_State = tuple[int, int]
_Level = dict[_State, list[_State]]
"""The states that paths of one length end in, each with the states that lead to it."""


class SearchTooLargeError(Exception):
    pass


def best_paths(
    turn: int, steps: Mapping[int, Sequence[int]], covers: Mapping[int, int], max_ties: int
) -> tuple[list[list[int]], int]:
    """The shortest paths of the highest coverage, and that coverage.

    `steps[k]` lists the earlier turns that a path may take from turn k, and `covers[k]` is the
    set of the answer's sub-nodes that link to turn k.
    """
    if not covers:
        return [[turn]], 0
    ahead, needed = _bounds(turn, steps, covers)
    levels: list[_Level] = [{(turn, 0): []}]
    shorter: dict[int, list[int]] = defaultdict(list)
    best, best_length, states = 0, 1, 0
    while levels[-1]:
        level: _Level = defaultdict(list)
        for state in levels[-1]:
            if (state[1] | ahead[state[0]]).bit_count() < needed:
                continue
            for step in steps.get(state[0], ()):
                covered = state[1] | covers.get(step, 0)
                if (covered | ahead[step]).bit_count() >= needed:
                    level[step, covered].append(state)
            if states + len(level) > MAX_STATES:
                raise SearchTooLargeError
        # Only a strictly shorter path may displace a state. One of equal length could tie.
        level = {
            (step, covered): parents
            for (step, covered), parents in level.items()
            if not any(covered | other == other for other in shorter[step])
        }
        for step, covered in level:
            shorter[step].append(covered)
        levels.append(level)
        states += len(level)
        most = max((covered.bit_count() for _, covered in level), default=0)
        if most > best:
            best, best_length = most, len(levels)
            needed = max(needed, best + 1)
    ends = [state for state in levels[best_length - 1] if state[1].bit_count() == best]
    paths = (path for end in ends for path in _paths_to(end, levels[:best_length]))
    return sorted(islice(paths, max_ties), reverse=True), best


def _bounds(
    turn: int, steps: Mapping[int, Sequence[int]], covers: Mapping[int, int]
) -> tuple[list[int], int]:
    """All that could still be covered after each turn, and a coverage that some path reaches."""
    ahead, greedy = [0] * (turn + 1), [0] * (turn + 1)
    for node in range(1, turn + 1):
        own = covers.get(node, 0)
        greedy[node] = own
        for step in steps.get(node, ()):
            ahead[node] |= ahead[step] | covers.get(step, 0)
            if (own | greedy[step]).bit_count() > greedy[node].bit_count():
                greedy[node] = own | greedy[step]
    return ahead, max(greedy[turn].bit_count(), 1)


def _paths_to(end: _State, levels: list[_Level]) -> Iterator[list[int]]:
    stack = [(end, [end[0]])]
    while stack:
        state, path = stack.pop()
        if len(path) == len(levels):
            yield path
        for parent in reversed(levels[-len(path)][state]):
            stack.append((parent, [parent[0], *path]))
