"""TF-IDF, defined once for STM's networks, the pool's retrieval and PDC's baseline."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np


def smoothed_idf(document_counts: np.ndarray, documents: int) -> np.ndarray:
    """Give the idf of terms that occur in so many of the documents. It is always above 0."""
    return np.log((documents + 2) / (document_counts + 1), dtype=np.float32)


def term_weights(counts: Any, idf: Any, log: Callable[[Any], Any] = np.log) -> Any:
    """Give (1 + log count) * idf, or 0 for an absent term. For tensors, `log` is `torch.log`."""
    return (1 + log(counts.clip(min=1))) * (counts > 0) * idf


class TfIdfIndex:
    """Holds the unit TF-IDF vectors of some documents, which are each a list of words."""

    def __init__(self, documents: Sequence[Sequence[str]]) -> None:
        found = Counter(word for words in documents for word in dict.fromkeys(words))
        self._columns = {word: column for column, word in enumerate(found)}
        self._idf = smoothed_idf(np.array(list(found.values())), len(documents))
        self._by_word = self._vectors(documents).T.tocsr()

    def cosines(self, queries: Sequence[Sequence[str]]) -> np.ndarray:
        """Give the cosines [queries, documents]. Words that no document has don't count."""
        return (self._vectors(queries) @ self._by_word).toarray()

    def _vectors(self, texts: Sequence[Sequence[str]]) -> Any:
        # Training uses only the functions above, and runs on images without SciPy.
        from scipy.sparse import csr_array

        known = [[self._columns[w] for w in words if w in self._columns] for words in texts]
        rows = np.repeat(np.arange(len(known)), list(map(len, known)))
        columns = np.fromiter(chain.from_iterable(known), int)
        shape = (len(known), len(self._columns))
        vectors = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
        vectors.data = term_weights(vectors.data, self._idf[vectors.indices])
        vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(1)), np.diff(vectors.indptr))
        return vectors
