"""An array that grows at its end, for an index that takes one turn at a time."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


class GrowingArray:
    """Rows are gathered in a list and copied in when next read. Its room doubles when full."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._array = np.empty(0, dtype)
        self._size = 0
        self._pending: list[ArrayLike] = []

    def append(self, row: ArrayLike) -> None:
        self._pending.append(row)

    def extend(self, rows: Iterable[ArrayLike]) -> None:
        self._pending.extend(rows)

    def replace_last(self, row: ArrayLike) -> None:
        self.truncate(len(self) - 1)
        self.append(row)

    def truncate(self, length: int) -> None:
        del self._pending[max(length - self._size, 0) :]
        self._size = min(self._size, length)

    def __len__(self) -> int:
        return self._size + len(self._pending)

    @property
    def values(self) -> np.ndarray:
        if self._pending:
            rows = np.array(self._pending, self._array.dtype)
            if len(self) > len(self._array):
                larger = np.empty((2 * len(self), *rows.shape[1:]), rows.dtype)
                if self._size:
                    larger[: self._size] = self._array[: self._size]
                self._array = larger
            self._array[self._size : len(self)] = rows
            self._size = len(self)
            self._pending.clear()
        return self._array[: self._size]
