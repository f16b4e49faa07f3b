"""The rankings that are compared: Turnpath whole, without each signal, and the simple rules."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from pdc.evaluation.relevance.indexed import Indexed
from pdc.relevance.encoder import embed
from pdc.relevance.messages import ParsedMessage
from pdc.relevance.reply_model import ReplyModel
from pdc.relevance.scoring import rank

TURNPATH, WITH_ENCODER, BM25 = "Turnpath", "Turnpath with the encoder", "BM25"
PREVIOUS = "previous turn"
LEFT_OUT = {
    # The neighbours pass on the matches of words, so they go with them.
    "without words": ("words", "neighbours"),
    **{
        f"without {signal}": (signal,)
        for signal in ("links", "neighbours", "pronouns", "ellipsis", "speaker", "distance", "time")
    },
    "without links and pronouns": ("links", "pronouns"),
}
Rankings = dict[str, list[list[int]]]
"""For each system and query, the rows of the history that it ranks best, best first."""
_K1, _B = 1.5, 0.75


def all_rankings(
    labelled: Indexed, k: int, encoder: str, model: ReplyModel | None = None
) -> Rankings:
    history, queries = labelled.history, labelled.queries
    turns = [exchange.question for exchange in labelled.exchanges]
    if not len(history.embeddings):
        history.embeddings.extend(embed(history.texts, encoder))
    embeddings = embed([query.text for query in queries], encoder)

    def ranked(given: np.ndarray | None = None, without: Sequence[str] = ()) -> list[list[int]]:
        found = rank(history, queries, k, given, model, without)
        return [found.rows[found.queries == index].tolist() for index in range(len(queries))]

    def by_bm25(terms: Callable[[ParsedMessage], Sequence[str]]) -> list[list[int]]:
        counts = [Counter(terms(turn)) for turn in turns]
        return [
            _best(bm25(terms(query.message), counts[query.first : query.end]), query.first, k)
            for query in queries
        ]

    cosines = (
        (history.embeddings.values[query.first : query.end] @ embedding, query.first)
        for query, embedding in zip(queries, embeddings, strict=True)
    )
    seen = [range(query.first, query.end) for query in queries]
    return {
        TURNPATH: ranked(),
        WITH_ENCODER: ranked(embeddings),
        PREVIOUS: [list(rows[::-1][:k]) for rows in seen],
        "first turn": [list(rows[:k]) for rows in seen],
        BM25: by_bm25(lambda message: re.findall(r"\w+", message.text.lower())),
        "BM25 on content lemmas": by_bm25(lambda message: message.words),
        "the encoder alone": [_best(scores, first, k) for scores, first in cosines],
        **{name: ranked(without=signals) for name, signals in LEFT_OUT.items()},
    }


def bm25(query: Sequence[str], turns: list[Counter[str]]) -> np.ndarray:
    """Give each turn's Okapi BM25 score, with Lucene's idf over these turns alone."""
    lengths = np.array([turn.total() for turn in turns])
    damping = _K1 * (1 - _B + _B * lengths / (lengths.mean() or 1))
    counts = np.array([[turn[term] for turn in turns] for term in query]).reshape(-1, len(turns))
    holding = (counts > 0).sum(1)
    idf = np.log1p((len(turns) - holding + 0.5) / (holding + 0.5))
    return idf @ (counts * (_K1 + 1) / (counts + damping))


def _best(scores: np.ndarray, first: int, k: int) -> list[int]:
    """Give the rows of the best k scores. As in Turnpath's ranking, the later turn wins a tie."""
    return (first + np.argsort(scores, kind="stable")[::-1][:k]).tolist()
