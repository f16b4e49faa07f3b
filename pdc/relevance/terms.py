"""An index of the words, or of the sub-nodes, of many texts, and how well each matches a term."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from gensim.models import KeyedVectors

from pdc.graph.contrasts import contrasts
from pdc.relevance.arrays import GrowingArray
from pdc.relevance.words import stem

FULL_MATCH = 100
"""Matches are whole percentages, which fit in a byte."""
# With unit vectors scaled by this and rounded, float32 holds every dot product exactly. So a
# cosine doesn't depend on the shape of the matrix product, which differs with what else is asked.
_SCALE = 2048
_LIKE_WORDS_FROM, _LIKE_WORDS_SHARE = 0.4, 0.5
_SPECIFICITY_RANGE = 0.45, 1.35


class Vocabulary:
    """Numbers terms, and says how well they match.

    With a `threshold`, terms are sub-nodes and match as they link. Without, they are words. Terms
    are in lower case. One in upper case, which is a name, matches only its own stem, and so does a
    number or a colour.
    """

    def __init__(self, vectors: KeyedVectors, threshold: float | None = None) -> None:
        self.terms: list[str] = []
        self._vectors, self._threshold = vectors, threshold
        self._ids: dict[str, int] = {}
        self._stems: dict[str, int] = {}
        self._stem_of, self._directions = GrowingArray(np.int32), GrowingArray(np.float32)
        self._specificity = GrowingArray(np.float64)

    def ids(self, terms: Iterable[str]) -> list[int]:
        known = self._ids
        return [known[term] if term in known else self._new_id(term) for term in terms]

    def specificity(self, ids: np.ndarray) -> np.ndarray:
        """Weigh terms by their vectors' squared norms, which are low for vague and common words."""
        self._describe_new_terms()
        return self._specificity.values[ids]

    def strengths(self, known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Give the match of each pair of terms, as [known, wanted]."""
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
        if not (new := self.terms[len(self._stem_of) :]):
            return
        lowered = [term.lower() for term in new]
        stems = map(stem, lowered) if self._threshold is None else lowered
        self._stem_of.extend(self._stems.setdefault(one, len(self._stems)) for one in stems)
        rows, owners = self._vectors.key_to_index, []
        for number, term in enumerate(lowered):
            words = term.split()
            # As in `links`, a phrase whose last word has no vector has none.
            if words and words[-1] in rows:
                owners += [(number, rows[word]) for word in words if word in rows]
        numbers, held = np.array(owners, int).reshape(-1, 2).T
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        totals = np.zeros((len(new), self._vectors.vector_size))
        totals[numbers[firsts]] = np.add.reduceat(self._vectors.vectors[held], firsts)
        norms = np.linalg.norm(totals, axis=1)
        is_name = np.array([term.isupper() for term in new])
        relative = np.where((norms > 0) & ~is_name, norms / _typical_norm(self._vectors), 1)
        self._specificity.extend(relative.clip(*_SPECIFICITY_RANGE) ** 2)
        totals[is_name | [any(contrasts(term.rpartition(" ")[2])) for term in lowered]] = 0
        self._directions.extend(np.rint(totals * (_SCALE / norms.clip(1e-12))[:, None]))

    def _new_id(self, term: str) -> int:
        self._ids[term] = len(self.terms)
        self.terms.append(term)
        return self._ids[term]


@cache
def _typical_norm(vectors: KeyedVectors) -> float:
    sample = vectors.vectors[:: len(vectors.vectors) // 500 + 1]
    return float(np.median(np.linalg.norm(sample, axis=1))) or 1.0


class TermIndex:
    """The terms of texts, which are its rows."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._occurrences, self._starts = GrowingArray(np.int32), GrowingArray(np.int64)
        self._starts.append(0)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def add(self, terms: Sequence[str]) -> None:
        self._starts.append(0)
        self.extend_last(terms)

    def extend_last(self, terms: Sequence[str]) -> None:
        self._occurrences.extend(self.vocabulary.ids(dict.fromkeys(terms)))
        self._starts.replace_last(len(self._occurrences))

    def terms_of(self, row: int) -> np.ndarray:
        return self._occurrences.values[slice(*self._starts.values[row : row + 2])]

    def matches(self, ids: np.ndarray, first: int, end: int) -> np.ndarray:
        """Give each term's best match in each of the rows `first` to `end`, as [terms, rows]."""
        starts = self._starts.values[first : end + 1]
        held = self._occurrences.values[starts[0] : starts[-1]]
        wanted, rows = np.unique(ids, return_inverse=True)
        if not len(held) or not len(wanted):
            return np.zeros((len(ids), end - first), np.uint8)
        is_known = np.bincount(held) > 0
        strengths = self.vocabulary.strengths(np.flatnonzero(is_known), wanted)
        held = (np.cumsum(is_known) - 1)[held]
        # Longest rows first, so that those with an n-th term are always the leading ones.
        lengths = np.diff(starts)
        order = np.argsort(-lengths)
        offsets = starts[order] - starts[0]
        best = np.zeros((end - first, len(wanted)), np.uint8)
        for place, count in enumerate(len(order) - np.cumsum(np.bincount(lengths))[:-1]):
            nth = strengths.take(held[offsets[:count] + place], axis=0)
            np.maximum(best[:count], nth, out=best[:count])
        return np.ascontiguousarray(best[np.argsort(order)].T)[rows]
