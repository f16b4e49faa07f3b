"""turns, links, edges -> paths: the ground-truth reasoning paths of each answered turn."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from dialogcore.errors import TurnpathError
from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import from_rows
from pdc.graph.path_search import MAX_STATES, SearchTooLargeError, best_paths
from pdc.graph.settings import GraphSettings, StepResult

_TurnKey = tuple[str, str, int]


class AnsweredTurn(NamedTuple):
    key: _TurnKey
    steps: Mapping[int, Sequence[int]]
    """The graph at this turn: for each turn, the earlier ones that a path may take next."""
    covers: Mapping[int, int]
    """For each earlier turn, a bit for each sub-node of the answer that it covers."""


def answered_turns(
    turns: pl.DataFrame, links: pl.DataFrame, edges: pl.DataFrame, semantics: str
) -> Iterator[AnsweredTurn]:
    from_answers = links.filter(pl.col("source_role") == "answer")
    linked = _likeness(from_answers) if semantics == "global" else _covers(from_answers)
    steps, first_steps = _steps(edges), _steps(edges.filter("from_question"))
    answered = turns.filter(pl.col("answer").is_not_null()).select(*DIALOGUE_KEY, "turn")
    for split, dialogue_id, turn in answered.iter_rows():
        key, dialogue = (split, dialogue_id, turn), (split, dialogue_id)
        graph = ChainMap({turn: first_steps[dialogue].get(turn, [])}, steps[dialogue])
        covers = _most_alike(turn, graph, linked[key]) if semantics == "global" else linked[key]
        yield AnsweredTurn(key, graph, covers)


def find_paths(
    turns: pl.DataFrame, links: pl.DataFrame, edges: pl.DataFrame, settings: GraphSettings
) -> StepResult:
    counts = Counter(turns_without_answer=turns["answer"].null_count(), turns_with_ties_cut=0)
    rows: list[tuple] = []
    for key, steps, covers in answered_turns(turns, links, edges, settings.semantics):
        split, dialogue_id, turn = key
        try:
            # One more than is kept shows whether any were cut.
            paths, covered = best_paths(turn, steps, covers, settings.max_ties + 1)
        except SearchTooLargeError:
            raise TurnpathError(
                f"split {split}, dialogue {dialogue_id}, turn {turn}: the answer links to so many "
                f"turns in so many ways that the path search passes its limit of {MAX_STATES:,} "
                "states. Raise graph.threshold, or split the dialogue."
            ) from None
        counts["turns_with_ties_cut"] += len(paths) > settings.max_ties
        for tie, path in enumerate(paths[: settings.max_ties]):
            rows.append((*key, tie, path, covered))
    return StepResult({"paths": from_rows("paths", rows)}, counts, {"max_ties": settings.max_ties})


def _steps(edges: pl.DataFrame) -> dict[tuple[str, str], dict[int, list[int]]]:
    """For each dialogue and turn, the earlier turns that it has an edge to, nearest first."""
    steps: dict[tuple[str, str], dict[int, list[int]]] = defaultdict(dict)
    grouped = edges.group_by(*DIALOGUE_KEY, "source").agg(pl.col("target").sort(descending=True))
    for split, dialogue_id, source, targets in grouped.iter_rows():
        steps[split, dialogue_id][source] = targets
    return steps


def _covers(links: pl.DataFrame) -> dict[_TurnKey, dict[int, int]]:
    turn = [*DIALOGUE_KEY, "source_turn"]
    bits = links.select(*turn, "target_turn", bit=pl.col("source_subnode").rank("dense").over(turn))
    covers: dict[_TurnKey, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for split, dialogue_id, source, target, bit in bits.iter_rows():
        covers[split, dialogue_id, source][target] |= 1 << bit
    return covers


def _likeness(links: pl.DataFrame) -> dict[_TurnKey, dict[int, int]]:
    """For each turn and earlier turn, how like the answer it is, as a rank."""
    turn = [*DIALOGUE_KEY, "source_turn"]
    ranks = links.filter(pl.col("similarity") > 0).select(
        *turn, "target_turn", pl.col("similarity").rank("dense")
    )
    likeness: dict[_TurnKey, dict[int, int]] = defaultdict(dict)
    for split, dialogue_id, source, target, rank in ranks.iter_rows():
        likeness[split, dialogue_id, source][target] = rank
    return likeness


def _most_alike(
    turn: int, steps: Mapping[int, Sequence[int]], likeness: Mapping[int, int]
) -> dict[int, int]:
    """In a global graph the whole answer is covered, by the reachable turn that is most like it."""
    reached = {turn}
    for node in range(turn, 1, -1):
        reached.update(steps.get(node, ()) if node in reached else ())
    ranks = {node: rank for node, rank in likeness.items() if node in reached}
    best = max(ranks.values(), default=0)
    return {node: 1 for node, rank in ranks.items() if rank == best}
