"""An epoch's batches, as a data loader that can resume in the middle."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dialogcore.training.replicas import replica_share


@dataclass
class Batches:
    """This replica's share of each group, collated only as its turn comes, and its weight.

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
        for group in islice(self.groups(), self.done, self.count):
            share = replica_share(group)
            self.done = (self.done + 1) % self.count
            yield self.collate(share or group[:1]), int(bool(share))

    def state_dict(self) -> dict[str, int]:
        return {"done": self.done}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self.done = state["done"]
