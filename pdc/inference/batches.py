"""Grouping the rows to answer into batches of bounded size."""

from collections.abc import Iterator, Sequence

import numpy as np

from dialogcore.runtime.batch_sizes import batch_tokens
from pdc.config import SearchConfig
from pdc.data.batching import row_sizes
from pdc.data.rows import Row

_MAX_ROWS, _MAX_HYPOTHESES = 48, 600


def search_batches(rows: Sequence[Row], search: SearchConfig) -> Iterator[list[Row]]:
    """Yield each row once, the longest first, in batches whose padded size is bounded.

    One very long row gets a batch of its own, so that no other row is padded to its length.
    """
    most = min(_MAX_ROWS, _MAX_HYPOTHESES // search.beam_size)
    batch: list[Row] = []
    padded, tokens = np.zeros(()), batch_tokens()
    for row in sorted(rows, key=lambda row: -sum(row_sizes(row))):
        costs = np.array(row_sizes(row))
        padded = np.maximum(padded, costs)
        if batch and (len(batch) == most or (len(batch) + 1) * padded.sum() > tokens):
            yield batch
            batch, padded = [], costs
        batch.append(row)
    if batch:
        yield batch
