"""An index of the words, or of the sub-nodes, of each turn, and how well turns match a term."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from gensim.models import KeyedVectors
from gensim.parsing.porter import PorterStemmer

from pdc.relevance.arrays import GrowingArray

FULL_MATCH = 100
"""Matches are whole percentages, which fit in a byte."""
# With unit vectors scaled by this and rounded, float32 holds every dot product exactly. So a
# cosine doesn't depend on the shape of the matrix product, which differs with what else is asked.
_SCALE = 2048
_LIKE_WORDS_FROM, _LIKE_WORDS_SHARE = 0.4, 0.5
_stem = lru_cache(50_000)(PorterStemmer().stem)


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
        if not len(held) or not len(wanted):
            return np.zeros((len(ids), end - first), np.uint8)
        is_known = np.bincount(held) > 0
        strengths = self.strengths(np.flatnonzero(is_known), wanted)
        held = (np.cumsum(is_known) - 1)[held]
        # Longest turns first, so that those with an n-th term are always the leading rows.
        lengths = np.diff(starts)
        order = np.argsort(-lengths)
        offsets = starts[order] - starts[0]
        best = np.zeros((end - first, len(wanted)), np.uint8)
        for place, turns in enumerate(len(order) - np.cumsum(np.bincount(lengths))[:-1]):
            nth = strengths.take(held[offsets[:turns] + place], axis=0)
            np.maximum(best[:turns], nth, out=best[:turns])
        return np.ascontiguousarray(best[np.argsort(order)].T)[rows]

    def strengths(self, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Give the match of each pair of terms, as [known, wanted]."""
        if len(self._stem_of) < len(self.terms):
            self._describe_new_terms()
        directions, stems = self._directions.values, self._stem_of.values
        if 2 * len(known) > len(directions):
            # Copying most of the rows out would take longer than multiplying them all.
            shares = (directions @ directions[wanted].T)[known]
        else:
            shares = directions[known] @ directions[wanted].T
        shares /= _SCALE**2
        if self._threshold is None:
            shares -= _LIKE_WORDS_FROM
            shares *= _LIKE_WORDS_SHARE / (1 - _LIKE_WORDS_FROM)
        else:
            shares *= shares >= self._threshold
        shares *= FULL_MATCH
        strengths = shares.clip(0, FULL_MATCH, out=shares).astype(np.uint8)
        strengths[stems[known, None] == stems[wanted]] = FULL_MATCH
        return strengths

    def _describe_new_terms(self) -> None:
        new = self.terms[len(self._stem_of) :]
        # A stem joins what a lemma keeps apart, such as "adoption" and "adopt".
        stems = map(_stem, new) if self._threshold is None else new
        self._stem_of.extend(self._stems.setdefault(stem, len(self._stems)) for stem in stems)
        rows, owners = self._vectors.key_to_index, []
        for number, term in enumerate(new):
            words = term.split()
            # As in `links`, a phrase whose last word has no vector has none.
            if words and words[-1] in rows:
                owners += [(number, rows[word]) for word in words if word in rows]
        numbers, held = np.array(owners, int).reshape(-1, 2).T
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        totals = np.zeros((len(new), self._vectors.vector_size))
        totals[numbers[firsts]] = np.add.reduceat(self._vectors.vectors[held], firsts)
        lengths = np.linalg.norm(totals, axis=1, keepdims=True).clip(1e-12)
        self._directions.extend(np.rint(totals * (_SCALE / lengths)))

    def _new_id(self, term: str) -> int:
        self._ids[term] = len(self.terms)
        self.terms.append(term)
        return self._ids[term]
