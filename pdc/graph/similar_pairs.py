"""Finding similar sub-nodes, with one cosine for each pair of a dialogue's distinct phrases."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dialogcore.storage.schemas import DIALOGUE_KEY
from pdc.graph.contrasts import contrasts
from pdc.graph.settings import SIMILARITY_DECIMALS

_COSINES_PER_BLOCK, _SOURCES_PER_BLOCK = 4_000_000, 2_000


class Pairs(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    similarities: np.ndarray
    kept: np.ndarray
    """For each pair, the share of its source's pairs that `max_links` has left."""
    cut: int
    """How many more there would be without `max_links`."""


def similar_pairs(
    subnodes: pl.DataFrame,
    lemmas: np.ndarray,
    vector_rows: np.ndarray,
    directions: np.ndarray,
    threshold: float,
    max_links: int | None,
) -> Pairs:
    """Give the row numbers of each sub-node and of the similar ones of earlier turns.

    For each row, `lemmas` numbers its lemma, and `vector_rows` its unit vector in `directions`.
    A row's `last_seen` is the last turn that it may link to. One that sees `max_links` turns or
    more keeps only that many links: see `_quotas`.
    """
    turns = subnodes.select("turn", "last_seen").to_numpy()
    texts = subnodes["lemma"].gather(np.unique(lemmas, return_index=True)[1])
    # For each lemma, a code for its numbers and one for its colours. 0 is for none.
    codes = np.unique([("", ""), *map(contrasts, texts)], return_inverse=True)[1].reshape(-1, 2)[1:]
    found = [Pairs(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0), 0)]
    lengths = subnodes.group_by(DIALOGUE_KEY, maintain_order=True).len()["len"].to_numpy()
    for end, length in zip(lengths.cumsum().tolist(), lengths.tolist(), strict=True):
        first, rows = end - length, slice(end - length, end)
        blocks = _in_dialogue(
            turns[rows], lemmas[rows], codes, vector_rows[rows], directions, threshold, max_links
        )
        found += [Pairs(b.sources + first, b.targets + first, *b[2:]) for b in blocks]
    *columns, cut = zip(*found, strict=True)
    sources, targets, similarities, kept = map(np.concatenate, columns)
    return Pairs(sources, targets, similarities, kept, sum(cut))


def _in_dialogue(
    turns: np.ndarray,
    lemmas: np.ndarray,
    codes: np.ndarray,
    vector_rows: np.ndarray,
    directions: np.ndarray,
    threshold: float,
    max_links: int | None,
) -> Iterator[Pairs]:
    count, last_seen = len(turns), turns[:, 1]
    turn_starts = np.searchsorted(turns[:, 0], last_seen, side="right")
    # Phrases are numbered as they first appear, so a block needs only the columns before it.
    _, firsts, inverse = np.unique(vector_rows, return_index=True, return_inverse=True)
    firsts, phrases = np.unique(firsts[inverse], return_inverse=True)
    vectors, lemmas = directions[vector_rows[firsts]], lemmas[firsts]
    # Each phrase's rows lie side by side in this, in order.
    mentions = np.sort(phrases * count + np.arange(count))
    starts = np.searchsorted(mentions, np.arange(len(firsts)) * count)
    size = max(_COSINES_PER_BLOCK // count, 256)
    for start in range(0, len(firsts), size):
        block = slice(start, start + size)
        sources = np.flatnonzero((phrases >= start) & (phrases < start + size))
        seen = np.searchsorted(firsts, turn_starts[sources[-1]])
        cosines = vectors[block] @ vectors[:seen].T
        for later, earlier in zip(codes[lemmas[block]].T, codes[lemmas[:seen]].T, strict=True):
            if (having := np.flatnonzero(later)).size:
                cosines[having] *= (earlier == 0) | (earlier == later[having, None])
        cosines[lemmas[block, None] == lemmas[:seen]] = 1.0
        similar = _linking(cosines, threshold, len(firsts))
        for some in np.array_split(sources, 1 + len(sources) // _SOURCES_PER_BLOCK):
            # One entry for each source and each phrase that is similar to it.
            owners, others, similarities = _entries(similar[phrases[some] - start])
            ends = np.searchsorted(mentions, others * count + turn_starts[some][owners])
            earlier = ends - starts[others]
            taken = earlier.copy()
            totals = np.bincount(owners, earlier, len(some))
            if max_links:
                is_cut = (totals > max_links) & (last_seen[some] >= max_links)
                cut = np.flatnonzero(is_cut[owners] & (earlier > 0))
                cut = cut[np.lexsort((-others[cut], -similarities[cut], owners[cut]))]
                is_own = others[cut] == phrases[some][owners[cut]]
                taken[cut] = _quotas(owners[cut], earlier[cut], is_own, max_links)
            places = np.repeat(ends - taken.cumsum(), taken) + np.arange(taken.sum())
            kept = np.bincount(owners, taken, len(some)) / totals.clip(1)
            owners = np.repeat(owners, taken)
            found = some[owners], mentions[places] % count, np.repeat(similarities, taken)
            yield Pairs(*found, kept[owners], int((earlier - taken).sum()))


def _entries(matrix: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return rows, matrix.indices.astype(int), matrix.data


def _quotas(owners: np.ndarray, earlier: np.ndarray, is_own: np.ndarray, most: int) -> np.ndarray:
    """Share out `most` links for each source, among the phrases that are similar to it.

    Its own phrase gets up to half. Then all take turns, so that a common phrase can't crowd out a
    rare one. Entries are sorted by source, and within one the first get what is left over.
    """
    _, starts, owners = np.unique(owners, return_index=True, return_inverse=True)

    def at(levels: np.ndarray) -> np.ndarray:
        return np.minimum(earlier, np.maximum(levels[owners], is_own * ((most + 1) // 2)))

    levels = np.zeros(len(starts), int)
    for bit in reversed(range(most.bit_length())):
        levels += (np.bincount(owners, at(levels + (1 << bit))) <= most) << bit
    taken = at(levels)
    wanted = at(levels + 1) - taken
    before = wanted.cumsum() - wanted
    left = most - np.bincount(owners, taken).astype(int)
    return taken + wanted * (before - before[starts][owners] < left[owners])


def _linking(cosines: np.ndarray, threshold: float, width: int) -> csr_array:
    """Keep the cosines that reach the threshold once they are rounded."""
    near = np.flatnonzero(cosines >= threshold - 10.0**-SIMILARITY_DECIMALS)
    rounded = cosines.ravel()[near].round(SIMILARITY_DECIMALS)
    links = (rounded >= threshold) & (rounded > 0)
    places = np.divmod(near[links], cosines.shape[1])
    return csr_array((rounded[links], places), shape=(len(cosines), width))
