"""How well each earlier turn matches what a message says, wherever in the dialogue it lies.

The weights here are round numbers, chosen by trial on LoCoMo's dev conversations.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pdc.relevance.history import History, Query
from pdc.relevance.terms import FULL_MATCH, TermIndex

LINKS_WEIGHT, _ENCODER = 0.05, 0.8
_SPOKEN_BY, _SPOKEN_TO = 0.2, 0.05
_TELLS_TIME, _TELLS_TIME_ASKED = 0.04, 0.15
_AFTER_QUESTION_LOSS = 10
"""A reply has the words of the open question before it, less one part in this many."""
_PASSAGE, _PASSAGE_REACH = 0.25, 4
_SAME_THING = 28
"""The match of two words whose cosine is about 0.75."""
_PRIOR_TURNS = 20
"""Idf counts this many more turns without the word, as a few turns can't show that it is common."""


class Block:
    """Some queries, and the history's rows from `first` to `end` that any of them sees."""

    def __init__(self, history: History, queries: Sequence[Query]) -> None:
        self.history, self.queries = history, queries
        self.firsts, self.ends = np.array([(query.first, query.end) for query in queries]).T
        self.first, self.end = int(self.firsts.min()), int(self.ends.max())
        rows = np.arange(self.first, self.end)
        self.visible = (rows >= self.firsts[:, None]) & (rows < self.ends[:, None])

    def fact(self, name: str) -> np.ndarray:
        return self.history.fact(name)[self.first : self.end]


class Search(NamedTuple):
    parts: dict[str, np.ndarray]
    """Each signal's part of the score, as [queries, turns]."""
    goes_back: np.ndarray
    """For each query, whether its nouns are found in older turns, and none in the previous one."""


def search(block: Block, embeddings: np.ndarray | None = None) -> Search:
    """Match a block's queries with its turns, and with the queries' embeddings by meaning too."""
    history, queries = block.history, block.queries
    words, word_shares = _matches(block, history.words, [query.words for query in queries])
    links, link_shares = _matches(block, history.phrases, [query.phrases for query in queries])
    own, near, passage = (
        word_shares.mean(found)
        for found in (words, _with_neighbours(words, block.fact("replies")), _in_passage(words))
    )
    asks_time = np.array([query.message.has("asks_time") for query in queries])
    time_weights = np.where(asks_time, _TELLS_TIME_ASKED, _TELLS_TIME)
    time_weights *= [query.stands_alone for query in queries]
    parts = {
        "words": own,
        "links": LINKS_WEIGHT * link_shares.mean(links),
        "neighbours": (1 - _PASSAGE) * near + _PASSAGE * passage - own,
        "speaker": _speakers(block),
        "time": np.outer(time_weights, block.fact("tells_time")),
    }
    if embeddings is not None:
        turns = history.embeddings.values[block.first : block.end]
        cosines = (embeddings @ turns.T).astype(float)
        passed = (1 - 1 / _AFTER_QUESTION_LOSS) * cosines[:, :-1]
        np.maximum(cosines[:, 1:], passed, out=cosines[:, 1:], where=block.fact("replies")[1:] > 0)
        parts["encoder"] = _ENCODER * cosines
    return Search(parts, _goes_back(block, words))


class _Shares:
    """Each term's idf, as a share of that of all its query's terms."""

    def __init__(self, owners: np.ndarray, idf: np.ndarray, queries: int) -> None:
        # Whole numbers, so that float32 sums are exact and the same in any block.
        weights = np.rint(50 * idf).astype(np.float32)
        starts = np.searchsorted(owners, np.arange(queries + 1))
        self._weights = csr_array((weights, np.arange(len(owners)), starts), (queries, len(owners)))
        self._totals = FULL_MATCH * np.bincount(owners, weights, queries).clip(1)[:, None]

    def mean(self, matches: np.ndarray) -> np.ndarray:
        # A few hundred turns at a time stay in the processor's cache as floats.
        pieces = (matches[:, start : start + 256] for start in range(0, matches.shape[1], 256))
        return np.hstack([self._weights @ p.astype(np.float32) for p in pieces]) / self._totals


def _matches(block: Block, index: TermIndex, terms: list[list[int]]) -> tuple[np.ndarray, _Shares]:
    """Give the match [terms, turns] of each query's terms in the turns that the query sees."""
    owners = np.repeat(np.arange(len(terms)), list(map(len, terms)))
    ids = np.array([term for own in terms for term in own], int)
    matches = index.matches(ids, block.first, block.end)
    matches *= block.visible[owners]
    holding = (matches == FULL_MATCH).sum(1, dtype=np.int32)
    turns = (block.ends - block.firsts)[owners] + _PRIOR_TURNS
    return matches, _Shares(owners, np.log((turns + 1) / (holding + 0.5)), len(terms))


def _with_neighbours(matches: np.ndarray, replies: np.ndarray) -> np.ndarray:
    """Spread matches: a turn gets half that of the two turns before it and of the one after."""
    near, halves = matches.copy(), matches // 2
    asked = (matches - matches // _AFTER_QUESTION_LOSS)[:, :-1] * replies[1:].astype(np.uint8)
    np.maximum(near[:, 1:], np.maximum(halves[:, :-1], asked), out=near[:, 1:])
    np.maximum(near[:, 2:], halves[:, :-2], out=near[:, 2:])
    np.maximum(near[:, :-1], halves[:, 1:], out=near[:, :-1])
    return near


def _in_passage(matches: np.ndarray) -> np.ndarray:
    """Give each turn the best match within a few turns either way."""
    best = matches.copy()
    for step in range(1, _PASSAGE_REACH + 1):
        np.maximum(best[:, step:], matches[:, :-step], out=best[:, step:])
        np.maximum(best[:, :-step], matches[:, step:], out=best[:, :-step])
    return best


def _goes_back(block: Block, matches: np.ndarray) -> np.ndarray:
    terms = block.history.words.terms
    owners = np.repeat(np.arange(len(block.queries)), [len(q.words) for q in block.queries])
    is_noun = np.array([terms[w] in q.message.nouns for q in block.queries for w in q.words], bool)
    anywhere, previous = (
        np.bincount(owners[is_noun & (best >= _SAME_THING)], minlength=len(block.queries)) > 0
        for best in (
            matches.max(1),
            matches[np.arange(len(owners)), block.ends[owners] - 1 - block.first],
        )
    )
    return anywhere & ~previous


def _speakers(block: Block) -> np.ndarray:
    """Score turns by whom they are about: their speaker and, less surely, their "you"."""
    part = np.zeros(block.visible.shape)
    speakers, listeners = block.fact("speaker"), block.fact("talks_to")
    for row, query in zip(part, block.queries, strict=True):
        for number in query.about:
            np.maximum(row, _SPOKEN_TO * (listeners == number), out=row)
            row[speakers == number] = _SPOKEN_BY
    return part
