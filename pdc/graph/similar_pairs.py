"""Finding similar sub-nodes, with one cosine for each pair of a dialogue's distinct phrases."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dialogcore.storage.schemas import DIALOGUE_KEY
from pdc.graph.contrasts import contrasts
from pdc.graph.settings import SIMILARITY_DECIMALS

_COSINES_PER_BLOCK = 4_000_000


class Pairs(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    similarities: np.ndarray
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
    more keeps only that many links, the latest.
    """
    turns = subnodes.select("turn", "last_seen").to_numpy()
    texts = subnodes["lemma"].gather(np.unique(lemmas, return_index=True)[1])
    # For each lemma, a code for its numbers and one for its colours. 0 is for none.
    codes = np.unique([("", ""), *map(contrasts, texts)], return_inverse=True)[1].reshape(-1, 2)[1:]
    found = [Pairs(np.empty(0, int), np.empty(0, int), np.empty(0), 0)]
    lengths = subnodes.group_by(DIALOGUE_KEY, maintain_order=True).len()["len"].to_numpy()
    for end, length in zip(lengths.cumsum().tolist(), lengths.tolist(), strict=True):
        first, rows = end - length, slice(end - length, end)
        blocks = _in_dialogue(
            turns[rows], lemmas[rows], codes, vector_rows[rows], directions, threshold, max_links
        )
        found += [Pairs(b.sources + first, b.targets + first, *b[2:]) for b in blocks]
    sources, targets, similarities, cut = zip(*found, strict=True)
    return Pairs(
        np.concatenate(sources), np.concatenate(targets), np.concatenate(similarities), sum(cut)
    )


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
    targets = np.arange(turn_starts.max())
    occurrences = csr_array(
        (np.ones(len(targets)), (phrases[targets], targets)), (len(firsts), count)
    )
    kept = (
        np.where(last_seen >= max_links, max_links, count) if max_links else np.full(count, count)
    )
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
        # For each phrase of the block, the rows that are similar to it, in order.
        matches = _linking(cosines, threshold, len(firsts)) @ occurrences
        matches.sort_indices()
        owners = np.repeat(np.arange(len(cosines)), np.diff(matches.indptr))
        own = phrases[sources] - start
        ends = np.searchsorted(owners * count + matches.indices, own * count + turn_starts[sources])
        earlier = ends - matches.indptr[own]
        taken = np.minimum(earlier, kept[sources])
        places = np.repeat(ends - taken.cumsum(), taken) + np.arange(taken.sum())
        cut = int((earlier - taken).sum())
        yield Pairs(np.repeat(sources, taken), matches.indices[places], matches.data[places], cut)


def _linking(cosines: np.ndarray, threshold: float, width: int) -> csr_array:
    """Keep the cosines that reach the threshold once they are rounded."""
    near = np.flatnonzero(cosines >= threshold - 10.0**-SIMILARITY_DECIMALS)
    rounded = cosines.ravel()[near].round(SIMILARITY_DECIMALS)
    links = (rounded >= threshold) & (rounded > 0)
    places = np.divmod(near[links], cosines.shape[1])
    return csr_array((rounded[links], places), shape=(len(cosines), width))
