"""The bm25s library's default ranking, with English stems and stop words, as a baseline."""

from collections.abc import Sequence

import bm25s
import numpy as np
from Stemmer import Stemmer


def stems(texts: Sequence[str]) -> list[list[str]]:
    stemmer = Stemmer("english")
    return bm25s.tokenize(
        list(texts), stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False
    )


class Bm25:
    def __init__(self, documents: Sequence[list[str]]) -> None:
        """Index documents that are given as their `stems`."""
        self._count, self._index = len(documents), None
        if any(documents):
            self._index = bm25s.BM25()
            self._index.index(list(documents), show_progress=False)

    def scores(self, query: str) -> np.ndarray:
        (tokens,) = stems([query])
        return self._index.get_scores(tokens) if self._index and tokens else np.zeros(self._count)
