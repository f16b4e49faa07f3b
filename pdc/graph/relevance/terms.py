"""An index of the words, or of the sub-nodes, of each turn, and how well turns match a term."""

from collections.abc import Iterable

import numpy as np
from gensim.models import KeyedVectors
from gensim.parsing.porter import PorterStemmer

from pdc.graph.relevance.arrays import GrowingArray

FULL_MATCH = 100
"""Matches are whole percentages, which fit in a byte."""
# With unit vectors scaled by this and rounded, float32 holds every dot product exactly. So a
# cosine doesn't depend on the shape of the matrix product, which differs with what else is asked.
_SCALE = 2048
_LIKE_WORDS_FROM, _LIKE_WORDS_SHARE = 0.4, 0.5


class TermIndex:
    """With a `threshold`, terms are sub-nodes and match as they link. Without, they are words."""

    def __init__(self, vectors: KeyedVectors, threshold: float | None = None) -> None:
        self.terms: list[str] = []
        self._vectors, self._threshold = vectors, threshold
        self._ids: dict[str, int] = {}
        self._stems: dict[str, int] = {}
        self._stem_of, self._directions = GrowingArray(np.int32), GrowingArray(np.float32)
        self._occurrences, self._starts = GrowingArray(np.int32), GrowingArray(np.int64)
        self._starts.append(0)

    def ids(self, terms: Iterable[str]) -> list[int]:
        return [self._ids[term] if term in self._ids else self._new_id(term) for term in terms]

    def add_turn(self, ids: Iterable[int]) -> None:
        self._occurrences.extend(ids)
        self._starts.append(len(self._occurrences))

    def of_turn(self, row: int) -> np.ndarray:
        return self._occurrences.values[slice(*self._starts.values[row : row + 2])]

    def matches(self, ids: np.ndarray, first: int, end: int) -> np.ndarray:
        """Give each term's best match in each of the turns `first` to `end`, as [terms, turns]."""
        starts = self._starts.values[first : end + 1]
        held = self._occurrences.values[starts[0] : starts[-1]]
        wanted, rows = np.unique(ids, return_inverse=True)
        found = np.zeros((len(wanted), end - first), np.uint8)
        if not len(held) or not len(wanted):
            return found[rows]
        counts = np.bincount(held)
        known = np.flatnonzero(counts)
        counts = counts[known]
        postings = np.repeat(np.arange(end - first), np.diff(starts))[np.argsort(held)]
        strengths = self.strengths(wanted, known)
        terms, similar = np.nonzero(strengths)
        # Every similar term stands for its run of postings.
        lengths = counts[similar]
        offsets = np.cumsum(counts)[similar] - np.cumsum(lengths)
        turns = postings[np.repeat(offsets, lengths) + np.arange(lengths.sum())]
        cells = np.repeat(terms * found.shape[1], lengths) + turns
        np.maximum.at(found.reshape(-1), cells, np.repeat(strengths[terms, similar], lengths))
        return found[rows]

    def strengths(self, wanted: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Give the match of each pair of terms, as [wanted, known]."""
        directions, stems = self._directions.values, self._stem_of.values
        cosines = directions[wanted] @ directions[known].T / _SCALE**2
        if self._threshold is None:
            shares = (cosines - _LIKE_WORDS_FROM) * (_LIKE_WORDS_SHARE / (1 - _LIKE_WORDS_FROM))
        else:
            shares = cosines * (cosines >= self._threshold)
        strengths = (shares.clip(0, 1) * FULL_MATCH).astype(np.uint8)
        strengths[stems[wanted, None] == stems[known]] = FULL_MATCH
        return strengths

    def _new_id(self, term: str) -> int:
        # A stem joins what a lemma keeps apart, such as "adoption" and "adopt".
        stem = PorterStemmer().stem(term) if self._threshold is None else term
        self._stem_of.append(self._stems.setdefault(stem, len(self._stems)))
        self._directions.append(self._direction(term.split()))
        self._ids[term] = len(self.terms)
        self.terms.append(term)
        return self._ids[term]

    def _direction(self, words: list[str]) -> np.ndarray:
        """As in `links`, a phrase whose last word has no vector has none."""
        rows = self._vectors.key_to_index
        if not words or words[-1] not in rows:
            return np.zeros(self._vectors.vector_size)
        total = np.asarray(self._vectors.vectors)[[rows[w] for w in words if w in rows]].sum(0)
        return np.rint(total * (_SCALE / max(float(np.linalg.norm(total)), 1e-12)))
