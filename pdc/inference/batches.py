"""Grouping the rows to answer into batches of bounded size."""

from collections.abc import Iterator, Sequence

import numpy as np

from pdc.config import SearchConfig
from pdc.data.rows import Row

_MAX_ROWS, _MAX_HYPOTHESES, _MAX_TOKENS = 48, 600, 16_000
# Self-attention and equation 12 work on pairs. This many of them cost about as much as a token.
_PAIRS_PER_TOKEN = 128


def search_batches(rows: Sequence[Row], search: SearchConfig) -> Iterator[list[Row]]:
    """Yield each row once, the longest first, in batches whose padded size is bounded.

    One very long row gets a batch of its own, so that no other row is padded to its length.
    """
    most = min(_MAX_ROWS, _MAX_HYPOTHESES // (search.beam_size + search.consensus))
    batch: list[Row] = []
    padded = np.zeros(())
    for row in sorted(rows, key=lambda row: -_costs(row).sum()):
        costs = _costs(row)
        padded = np.maximum(padded, costs)
        if batch and (len(batch) == most or (len(batch) + 1) * padded.sum() > _MAX_TOKENS):
            yield batch
            batch, padded = [], costs
        batch.append(row)
    if batch:
        yield batch


def _costs(row: Row) -> np.ndarray:
    """Give the cost in tokens of each part that is padded separately."""
    paired = np.array([row.questions.shape[1], row.caption.shape[1], row.targets[-1]])
    # History has no self-attention, so its cost is linear.
    return np.array([row.history.shape[1], *(paired + paired**2 // _PAIRS_PER_TOKEN)])
