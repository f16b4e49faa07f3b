"""turns, links, edges -> paths: the ground-truth reasoning paths of each answered turn."""

from collections import ChainMap, Counter, defaultdict

import polars as pl

from dialogcore.errors import TurnpathError
from dialogcore.schemas import DIALOGUE_KEY
from dialogcore.tables import from_rows
from pdc.graph.path_search import MAX_STATES, SearchTooLargeError, best_paths
from pdc.graph.settings import GraphSettings, StepResult

_TurnKey = tuple[str, str, int]


def find_paths(
    turns: pl.DataFrame, links: pl.DataFrame, edges: pl.DataFrame, settings: GraphSettings
) -> StepResult:
    covers = _covers(links)
    steps, first_steps = _steps(edges), _steps(edges.filter("from_question"))
    answered = turns.filter(pl.col("answer").is_not_null()).select(*DIALOGUE_KEY, "turn")
    counts = Counter(turns_without_answer=len(turns) - len(answered), turns_with_ties_cut=0)
    rows: list[tuple] = []
    for split, dialogue_id, turn in answered.iter_rows():
        key = (split, dialogue_id)
        graph = ChainMap({turn: first_steps[key].get(turn, [])}, steps[key])
        try:
            # One more than is kept shows whether any were cut.
            paths, covered = best_paths(turn, graph, covers[*key, turn], settings.max_ties + 1)
        except SearchTooLargeError:
            raise TurnpathError(
                f"split {split}, dialogue {dialogue_id}, turn {turn}: the answer links to so many "
                f"turns in so many ways that the path search passes its limit of {MAX_STATES:,} "
                "states. Raise graph.threshold, or split the dialogue."
            ) from None
        counts["turns_with_ties_cut"] += len(paths) > settings.max_ties
        for tie, path in enumerate(paths[: settings.max_ties]):
            rows.append((*key, turn, tie, path, covered))
    return StepResult({"paths": from_rows("paths", rows)}, counts, {"max_ties": settings.max_ties})


def _steps(edges: pl.DataFrame) -> dict[tuple[str, str], dict[int, list[int]]]:
    """For each dialogue and turn, the earlier turns that it has an edge to, nearest first."""
    steps: dict[tuple[str, str], dict[int, list[int]]] = defaultdict(dict)
    grouped = edges.group_by(*DIALOGUE_KEY, "source").agg(pl.col("target").sort(descending=True))
    for split, dialogue_id, source, targets in grouped.iter_rows():
        steps[split, dialogue_id][source] = targets
    return steps


def _covers(links: pl.DataFrame) -> dict[_TurnKey, dict[int, int]]:
    """For each turn and earlier turn, a bit for each sub-node of the answer that links there."""
    turn = [*DIALOGUE_KEY, "source_turn"]
    bits = links.filter(pl.col("source_role") == "answer").select(
        *turn, "target_turn", bit=pl.col("source_subnode").rank("dense").over(turn)
    )
    covers: dict[_TurnKey, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for split, dialogue_id, source, target, bit in bits.iter_rows():
        covers[split, dialogue_id, source][target] |= 1 << bit
    return covers
