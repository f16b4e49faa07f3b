"""turns, links, edges -> paths: the ground-truth reasoning paths of each turn with a reply."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import polars as pl

from dialogcore.replies import replies
from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import from_rows
from pdc.graph.path_search import Graph, best_paths
from pdc.graph.settings import GraphSettings, StepResult
from pdc.graph.side_questions import IS_SIDE

_TURN = [*DIALOGUE_KEY, "turn"]


class AnsweredTurn(NamedTuple):
    key: tuple[str, str, int]
    steps: tuple[Sequence[int], Graph]
    """The earlier turns that its question links to, and the edges that lead on from those."""
    covers: Mapping[int, int]
    """For each earlier turn, a bit for each sub-node of the reply that it covers."""


class TruePaths(NamedTuple):
    key: tuple[str, str, int]
    paths: list[list[int]]
    """Up to one more than `max_ties`, which shows whether any were cut."""
    covered: list[int]
    exact: bool
    score: float | None = None


def answered_turns(
    turns: pl.DataFrame, links: pl.DataFrame, edges: pl.DataFrame, semantics: str
) -> Iterator[AnsweredTurn]:
    """Give each turn that has a reply, which among plain messages is the next message."""
    replied = reply_places(turns)
    from_replies = (
        links.join(replied, on=[*DIALOGUE_KEY, "source_turn", "source_role"])
        .filter(pl.col("target_turn") < pl.col("turn"), pl.col("similarity") > 0)
        .group_by(_TURN)
        .agg("target_turn", pl.col("source_subnode", "similarity").rank("dense"))
    )
    targets = edges.group_by(*DIALOGUE_KEY, turn="source").agg(
        "target", first=pl.col("target").filter("from_question")
    )
    strength = "similarity" if semantics == "global" else "source_subnode"
    rows = (
        turns.select(*_TURN, is_side=IS_SIDE)
        .join(replied, on=_TURN, how="left", maintain_order="left")
        .join(targets, on=_TURN, how="left", maintain_order="left")
        .join(from_replies, on=_TURN, how="left", maintain_order="left")
        .select(*_TURN, "target", "source_role", "first", "target_turn", strength, "is_side")
    )
    for _, group in groupby(rows.iter_rows(), key=lambda row: row[:2]):
        dialogue = list(group)
        messages = {row[2]: row[3] or () for row in dialogue if not row[-1]}
        graph = Graph(max(messages), messages)
        for split, dialogue_id, turn, _, role, first, linked, ranks, _ in dialogue:
            if role:
                pairs = list(zip(linked or (), ranks or (), strict=True))
                steps = first or [], graph
                covers = _most_similar(*steps, pairs) if semantics == "global" else _covers(pairs)
                yield AnsweredTurn((split, dialogue_id, turn), steps, covers)


def find_paths(
    turns: pl.DataFrame, links: pl.DataFrame, edges: pl.DataFrame, settings: GraphSettings
) -> StepResult:
    """Give the `paths` of sorted tables under `coverage: count`, the paper's rule."""

    def found() -> Iterator[TruePaths]:
        for key, steps, covers in answered_turns(turns, links, edges, settings.semantics):
            paths, covered, exact = best_paths(key[2], *steps, covers, settings.max_ties + 1)
            yield TruePaths(key, paths, [covered] * len(paths), exact)

    return paths_table(found(), len(turns), settings)


def paths_table(found: Iterable[TruePaths], turns: int, settings: GraphSettings) -> StepResult:
    """Give the table, and count the turns that got no paths, or not all of them."""
    counts = Counter(turns_without_answer=turns, turns_with_ties_cut=0, turns_not_exact=0)
    rows: list[tuple] = []
    for key, paths, covered, exact, score in found:
        counts["turns_without_answer"] -= 1
        counts["turns_with_ties_cut"] += len(paths) > settings.max_ties
        counts["turns_not_exact"] += not exact
        for tie, path in enumerate(paths[: settings.max_ties]):
            rows.append((*key, tie, path, covered[tie], exact, score))
    coverage = "weighted" if settings.is_weighted else "count"
    used = {"max_ties": settings.max_ties, "semantics": settings.semantics, "coverage": coverage}
    return StepResult({"paths": from_rows("paths", rows)}, counts, used)


def reply_places(turns: pl.DataFrame) -> pl.DataFrame:
    """Give the turn and role in which each turn's reply stands."""
    said = turns.select(*_TURN, "question", "answer", "asked_after")
    texts = pl.Series(replies(said.to_arrow()), dtype=pl.String)
    is_next = pl.col("answer").is_null()
    return said.filter(texts.is_not_null()).select(
        *_TURN,
        source_turn=pl.col("turn") + is_next,
        source_role=pl.when(is_next).then(pl.lit("question")).otherwise(pl.lit("answer")),
    )


def _covers(links: Sequence[tuple[int, int]]) -> dict[int, int]:
    covers: dict[int, int] = defaultdict(int)
    # Sorted, because the order in which a search meets turns decides which ties it keeps.
    for turn, subnode in sorted(links, reverse=True):
        covers[turn] |= 1 << subnode
    return covers


def _most_similar(
    first_steps: Sequence[int], graph: Graph, linked: Sequence[tuple[int, int]]
) -> dict[int, int]:
    """Give the covers in a global graph: the most similar reachable turn covers the answer."""
    first = sum(1 << step for step in first_steps)
    ranks = {turn: rank for turn, rank in linked if graph.ancestors[turn] & first}
    best = max(ranks.values(), default=0)
    return {turn: 1 for turn, rank in sorted(ranks.items()) if rank == best}
