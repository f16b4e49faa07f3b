"""Each word's row in a matrix of vectors, in an array that workers can share by memory-mapping.

A dict of spaCy's 343,000 words would cost every worker most of a second and 50 MiB.
"""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import blake2b

import numpy as np


def to_array(rows: Mapping[str, int]) -> np.ndarray:
    """Give [2, words]: the words' 64-bit hashes in order, and their rows."""
    array = np.array([list(map(_hash, rows)), list(rows.values())], np.int64)
    return np.ascontiguousarray(array[:, array[0].argsort()])


class WordRows:
    """As much of a dict as gensim's `KeyedVectors` needs to look words up."""

    def __init__(self, array: np.ndarray) -> None:
        self._hashes, self._rows = np.asarray(array)
        self._find = lru_cache(maxsize=50_000)(self._search)

    def _search(self, word: str) -> int | None:
        at = self._hashes.searchsorted(key := _hash(word))
        return int(self._rows[at]) if at < len(self._hashes) and self._hashes[at] == key else None

    def get(self, word: str, default: int | None = None) -> int | None:
        return default if (row := self._find(word)) is None else row

    def __contains__(self, word: str) -> bool:
        return self._find(word) is not None

    def __getitem__(self, word: str) -> int:
        if (row := self._find(word)) is None:
            raise KeyError(word)
        return row


def _hash(word: str) -> int:
    digest = blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
