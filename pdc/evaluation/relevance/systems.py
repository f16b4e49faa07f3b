"""The rankings that are compared: Turnpath whole, without each signal, and the simple rules."""

from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dialogcore.text.bm25 import Bm25, stems
from pdc.evaluation.relevance.indexed import Indexed
from pdc.relevance.encoder import Embeddings
from pdc.relevance.reply_model import ReplyModel
from pdc.relevance.scoring import Ranking, rank
from pdc.relevance.selection import path_of

TURNPATH, BM25, BM25_ASKED = "Turnpath", "bm25s", "bm25s on the user's messages"
PREVIOUS, _NO_GRAPH = "previous turn", "without links and pronouns"
LEFT_OUT = {
    # The neighbours pass on the matches of words, so they go with them.
    "without words": ("words", "neighbours"),
    **{
        f"without {signal}": (signal,)
        for signal in ("links", "neighbours", "pronouns", "ellipsis", "speaker", "distance", "time")
    },
    _NO_GRAPH: ("links", "pronouns"),
}
Rankings = dict[str, list[list[int]]]
"""For each system and query, the rows of the history that it chooses, best first."""


class Models(NamedTuple):
    """The pretrained models to compare, by name."""

    encoder: str | None = None
    reranker: str | None = None


def all_rankings(
    labelled: Indexed, k: int, models: Models, model: ReplyModel | None = None
) -> tuple[Rankings, Rankings]:
    """Give each system's `k` best turns, and the paths of Turnpath's systems."""
    history, queries = labelled.history, labelled.queries
    seen = [range(query.first, query.end) for query in queries]
    found = {TURNPATH: rank(history, queries, k, model=model)}
    rules = {
        PREVIOUS: [list(rows[::-1][:k]) for rows in seen],
        "first turn": [list(rows[:k]) for rows in seen],
    }
    asked = [f"{turn.speaker or ''} {turn.question.text}" for turn in history.exchanges]
    answers = [turn.answer.text if turn.answer else "" for turn in history.exchanges]
    rules[BM25] = _by_bm25(labelled, list(map(" ".join, zip(asked, answers, strict=True))), k)
    if any(answers):
        rules[BM25_ASKED] = _by_bm25(labelled, asked, k)
    helped, embeddings = copy(history), None
    if models.encoder:
        encoder = Embeddings(models.encoder)
        if not len(history.embeddings):
            history.embeddings.extend(encoder.of(history.texts))
        embeddings = encoder.of([query.text for query in queries], as_queries=True)
        helped.settings = replace(helped.settings, relevance_encoder=models.encoder)
        found["Turnpath with the encoder"] = rank(helped, queries, k, embeddings, model)
        rules["the encoder alone"] = [
            _best(history.embeddings.values[rows.start : rows.stop] @ embedding, rows.start, k)
            for rows, embedding in zip(seen, embeddings, strict=True)
        ]
    if models.reranker:
        helped.settings = replace(helped.settings, relevance_reranker=models.reranker)
        name = f"Turnpath with {'both models' if models.encoder else 'the reranker'}"
        found[name] = rank(helped, queries, k, embeddings, model)
    ablated = {name: rank(history, queries, k, None, model, out) for name, out in LEFT_OUT.items()}
    paths = {
        name: [
            own.rows[path_of(q, own)].tolist()
            for q, own in zip(queries, r.apart(len(queries)), strict=True)
        ]
        for name, r in (found | {_NO_GRAPH: ablated[_NO_GRAPH]}).items()
    }

    def rows_of(rankings: dict[str, Ranking]) -> Rankings:
        apart = {name: ranking.apart(len(queries)) for name, ranking in rankings.items()}
        return {name: [own.rows.tolist() for own in each] for name, each in apart.items()}

    return rows_of(found) | rules | rows_of(ablated), paths


def _by_bm25(labelled: Indexed, texts: list[str], k: int) -> list[list[int]]:
    """Rank by an index of the turns that each query sees, so that idf knows no later turn."""
    index = lru_cache(1)(lambda first, end: Bm25(stems(texts[first:end])))
    return [
        _best(index(q.first, q.end).scores(q.message.text), q.first, k) for q in labelled.queries
    ]


def _best(scores: np.ndarray, first: int, k: int) -> list[int]:
    """Give the rows of the best k scores. As in Turnpath's ranking, the later turn wins a tie."""
    return (first + np.argsort(scores, kind="stable")[::-1][:k]).tolist()
