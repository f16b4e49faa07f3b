"""An epoch's batches, as a data loader that can resume in the middle."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dialogcore.runtime.devices import on_gpu
from dialogcore.training.replicas import replica_share

_PREFETCHED = 4


@dataclass
class Batches:
    """This replica's share of each group, collated shortly before its turn, and its weight.

    Replicas must all take every step. One with no share borrows an item, at a weight of zero.
    """

    groups: Callable[[], Iterable[Sequence[Any]]]
    """It must give the same groups again after an interruption. The first `count` are used."""
    count: int
    collate: Callable[[Any], Any]
    done: int = 0
    """How many batches of an unfinished pass have been given. Lightning checkpoints it."""

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Any, int]]:
        groups = islice(self.groups(), self.done, self.count)
        for batch in (_prefetched if on_gpu() else map)(self._collate_share, groups):
            self.done = (self.done + 1) % self.count
            yield batch

    def _collate_share(self, group: Sequence[Any]) -> tuple[Any, int]:
        share = replica_share(group)
        return self.collate(share or group[:1]), int(bool(share))

    def state_dict(self) -> dict[str, int]:
        return {"done": self.done}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.done = state["done"]


def _prefetched(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Do as `map`, a few items ahead. Threads suffice, as copying features releases the GIL."""
    waiting: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(_PREFETCHED) as threads:
        for item in items:
            waiting.append(threads.submit(function, item))
            if len(waiting) > _PREFETCHED:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
