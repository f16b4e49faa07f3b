"""The share of each query's words and sub-nodes that each turn has, for many queries at once."""

import re
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from pdc.relevance.history import History, Query
from pdc.relevance.terms import FULL_MATCH, TermIndex

_K1, _B, _USUAL_LENGTH = 0.3, 0.75, 20
"""BM25's length normalisation, about a fixed length in content words."""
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

    def asks(self, pattern: re.Pattern[str]) -> np.ndarray:
        """Tell for each query whether it stands alone and has the pattern."""
        return np.array(
            [q.stands_alone and bool(pattern.search(q.message.text)) for q in self.queries]
        )


class _Shares:
    """Each term's weight, as a share of that of all its query's terms."""

    def __init__(self, owners: np.ndarray, weights: np.ndarray, queries: int) -> None:
        # Whole numbers, so that float32 sums are exact and the same in any block.
        weights = np.rint(25 * weights).astype(np.float32)
        starts = np.searchsorted(owners, np.arange(queries + 1))
        self._weights = csr_array((weights, np.arange(len(owners)), starts), (queries, len(owners)))
        self._totals = FULL_MATCH * np.bincount(owners, weights, queries).clip(1)[:, None]

    def __call__(self, matches: np.ndarray) -> np.ndarray:
        """Give the weighted mean [queries, rows] of matches [terms, rows]."""
        # A few hundred turns at a time stay in the processor's cache as floats.
        pieces = (matches[:, start : start + 256] for start in range(0, matches.shape[1], 256))
        return np.hstack([self._weights @ p.astype(np.float32) for p in pieces]) / self._totals


def inverse_frequency(holding: np.ndarray, texts: np.ndarray | int) -> np.ndarray:
    return np.log((texts + _PRIOR_TURNS + 1) / (holding + 0.5))


def _flattened(terms: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Give the ids of all the queries' terms, and the index of each one's query."""
    ids = np.array([term for own in terms for term in own], int)
    return ids, np.repeat(np.arange(len(terms)), list(map(len, terms)))


def _visible_matches(
    index: TermIndex, ids: np.ndarray, first: int, visible: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the matches [terms, rows] where `visible`, and how many rows hold each term."""
    matches = index.matches(ids, first, first + visible.shape[1])
    matches *= visible
    return matches, (matches == FULL_MATCH).sum(1, dtype=np.int32)


class WordMatches:
    """The match of each word of a block's queries, in each question and in each passage."""

    def __init__(self, block: Block, idf: np.ndarray | None) -> None:
        history, first = block.history, block.history.first_passage(block.first)
        ids, self.owners = _flattened([query.words for query in block.queries])
        self._counts = np.diff(block.fact("passages_end"), prepend=first)
        seen = np.repeat(block.visible, self._counts, axis=1)
        self.unscaled, holding = _visible_matches(
            history.words, ids, block.first, block.visible[self.owners]
        )
        self.in_passages, passages = _visible_matches(
            history.passages, ids, first, seen[self.owners]
        )
        self.in_prompts = history.prompts.matches(ids, block.first, block.end)
        if idf is None:
            texts = block.ends - block.firsts + seen.sum(1)
            idf = inverse_frequency(holding + passages, texts[self.owners])
        weights = idf * history.vocabulary.specificity(ids)
        self.share = _Shares(self.owners, weights, len(block.queries))
        damping = _K1 * (1 - _B + _B * block.fact("length") / _USUAL_LENGTH)
        scales = np.rint(256 * (1 + _K1) / (1 + damping)).astype(np.uint16)
        self.in_questions = (self.unscaled * scales >> 8).astype(np.uint8)

    def best_passages(self) -> np.ndarray | float:
        """Give the share of each query that each turn's best passage has, as [queries, turns]."""
        if not (filled := self._counts > 0).any():
            return 0.0
        shares, starts = self.share(self.in_passages), self._counts.cumsum() - self._counts
        best = np.zeros((len(shares), len(filled)))
        best[:, filled] = np.maximum.reduceat(shares, starts[filled], axis=1)
        return best


def link_shares(block: Block, phrases: Sequence[Sequence[int]]) -> np.ndarray:
    """Give the share of each query's given sub-nodes, by their idf, that link to each turn."""
    ids, owners = _flattened(phrases)
    index = block.history.phrases
    matches, holding = _visible_matches(index, ids, block.first, block.visible[owners])
    idf = inverse_frequency(holding, (block.ends - block.firsts)[owners])
    return _Shares(owners, idf, len(phrases))(matches)
