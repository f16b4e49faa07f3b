"""turns, subnodes, links, relevance -> paths, under `coverage: weighted`.

A path scores what its turns cover of the reply and the question, plus their relevance, less a cost
for each step. The constants are round numbers, chosen on the dev files of LoCoMo, BEAM and QMSum.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY
from pdc.graph.dates import DAY, named_periods
from pdc.graph.paths import TruePaths, paths_table, reply_places
from pdc.graph.settings import GraphSettings, StepResult
from pdc.graph.side_questions import IS_SIDE
from pdc.graph.strength import with_idf
from pdc.graph.term_matches import LinksByUtterance, TermMatcher
from pdc.graph.weighted_search import best_sets
from pdc.relevance.messages import ParsedMessage
from pdc.relevance.speakers import Speakers
from pdc.relevance.table import RELEVANCE_SETTINGS, rank_turns
from pdc.relevance.words import content_words

_STEP_COST = 1.2
"""The most relevant turn has a relevance of 1."""
_UNRANKED = 0.8
"""The relevance of a turn that `relevance` doesn't list, as a share of the last listed one's."""
_LEAST_RELEVANCE = 0.5
"""A follow-up puts all its relevance on one turn, but its reply may still need another."""
_QUESTION, _DATE = 0.1, 0.4
"""What it is worth to cover the whole question, and a date."""
_PRIOR_WEIGHT, _MOST_WEIGHT = 2, 64
"""Covering a reply is worth about the square root of its terms' weight: see `_scale`."""
_LEAST_COVERED = 0.25
"""A new subject has no path: no turn covers more than this of its reply or its question."""
_OTHER_SPEAKER = 0.5
"""When a question asks about speakers by name, what others said covers this much."""
_UNIT = 10_000
_TURN = [*DIALOGUE_KEY, "turn"]


def find_weighted_paths(
    turns: pl.DataFrame,
    tokens: pl.DataFrame,
    mentions: pl.DataFrame,
    subnodes: pl.DataFrame,
    links: pl.DataFrame,
    settings: GraphSettings,
    relevance: pl.DataFrame | None = None,
) -> StepResult:
    """Give the `paths` of sorted tables. Without `relevance`, rank the turns here."""
    if relevance is None:
        found = rank_turns(turns, tokens, mentions, subnodes, settings)
        relevance = pl.DataFrame(found.tables["relevance"])
    ranked = relevance.group_by(*DIALOGUE_KEY, turn="source").agg(
        relevant="target",
        scores=pl.col("score").cast(pl.Float32),
        points_back=(pl.col("pronouns") + pl.col("ellipsis") > 0).any(),
    )
    rows = (
        turns.select(*_TURN, "question", "answer", "speaker", day=DAY, is_side=IS_SIDE)
        .join(reply_places(turns), on=_TURN, how="left", maintain_order="left")
        .join(ranked, on=_TURN, how="left", maintain_order="left")
    )
    # Formats 1 and 2 store no idf.
    links = with_idf(links, turns) if links["idf"].has_nulls() else links
    linked = LinksByUtterance(subnodes, links)
    dialogues = groupby(rows.iter_rows(named=True), lambda row: (row["split"], row["dialogue_id"]))
    paths = (
        one
        for key, dialogue in dialogues
        for one in _Dialogue(key, list(dialogue), linked).true_paths(settings.max_ties + 1)
    )
    result = paths_table(paths, len(turns), settings)
    result.settings |= {name: getattr(settings, name) for name in RELEVANCE_SETTINGS}
    return result


class _Dialogue:
    """One dialogue's turns, whose words, speakers and days are noted as they are passed."""

    def __init__(
        self, key: tuple[str, str], rows: list[dict[str, Any]], links: LinksByUtterance
    ) -> None:
        self._key, self._rows = key, rows
        self._matcher = TermMatcher(key, [(row["question"], row["answer"]) for row in rows], links)
        self._speakers, self._spoken_by = Speakers(), np.zeros(len(rows) + 1, int)
        self._days = np.array([None, *(row["day"] for row in rows)], float)
        self._today: float | None = None

    def true_paths(self, max_ties: int) -> Iterator[TruePaths]:
        for row in self._rows:
            message = ParsedMessage(row["question"], content_words(row["question"]))
            people = self._speakers.people(message, row["speaker"])
            today = self._today if row["day"] is None else row["day"]
            if row["source_role"]:
                yield self._best_paths(row, list(people.named), today, max_ties)
            if not row["is_side"]:
                self._matcher.add_next_turn()
                self._speakers.add(row["speaker"], row["turn"])
                self._spoken_by[row["turn"]], self._today = people.speaker, today

    def _best_paths(
        self, row: dict[str, Any], named: list[int], today: float | None, max_ties: int
    ) -> TruePaths:
        turn, relevant = row["turn"], row["relevant"] or []
        places = (row["source_turn"], row["source_role"]), (turn, "question")
        reply, question = (self._matcher.matches(number, role, relevant) for number, role in places)
        turns = np.unique(np.concatenate([np.array(relevant, int), reply.turns, question.turns]))
        heard = np.ones(len(turns))
        if named:
            heard[~np.isin(self._spoken_by[turns], named)] = _OTHER_SPEAKER
        of_reply = heard * _scale(reply.weight) * reply.totals(turns)
        of_question = heard * _scale(question.weight) * question.totals(turns)
        is_new = np.maximum(of_reply, of_question).max(initial=0) <= _LEAST_COVERED
        if is_new and not row["points_back"]:
            return TruePaths((*self._key, turn), [[turn]], [0], True, 0.0)

        texts = (self._rows[number - 1][role] for number, role in places)
        periods = [] if today is None else [p for t in texts for p in named_periods(t, today)]
        dated = _DATE * np.array([period.fit(self._days[turns]) for period in periods])
        costs = _STEP_COST - _relevance(turns, relevant, row["scores"] or [])
        # A turn that does worse alone than the cheapest does is in no best path.
        kept = of_reply + _QUESTION + dated.sum(0) - costs >= -costs.min()
        turns, heard = turns[kept], heard[kept, None]
        covers = reply.by_turn(turns)
        worth = [
            heard * _scale(reply.weight) * covers,
            heard * _QUESTION / max(question.weight, 1) * question.by_turn(turns),
            *(one[kept] for one in dated),
        ]
        sets, score, exact = best_sets(
            _whole(np.column_stack(worth)), _whole(costs[kept]), max_ties
        )
        paths = [[turn, *turns[list(tie)].tolist()] for tie in sets]
        covered = [int(covers[list(tie), : reply.subnodes].any(0).sum()) for tie in sets]
        return TruePaths((*self._key, turn), paths, covered, exact, score / _UNIT)


def _scale(weight: float) -> float:
    """Give what a unit of weight is worth. A long reply needs more turns, but not in proportion."""
    # The prior keeps a reply's only word from outweighing all relevance.
    weight += _PRIOR_WEIGHT
    return math.sqrt(min(weight, _MOST_WEIGHT)) / weight


def _relevance(turns: np.ndarray, relevant: Sequence[int], scores: Sequence[float]) -> np.ndarray:
    """Give each of the sorted turns its score as a share of the best, so that no scale matters."""
    shares = np.clip(scores, 0, None) / max([*scores, 1 / _UNIT])
    found = np.full(len(turns), _UNRANKED * shares.min(initial=1))
    found[np.searchsorted(turns, relevant)] = shares
    return found.clip(_LEAST_RELEVANCE)


def _whole(values: np.ndarray) -> np.ndarray:
    return np.rint(values * _UNIT).astype(np.int64)
