"""Several copies of a network that train as one, through Lightning's DDP."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, TypeVar

from torch import Tensor, distributed

Item = TypeVar("Item")


def own_share(items: Sequence[Item]) -> Sequence[Item]:
    """Each item is in exactly one replica's share, so a share may be empty."""
    if not distributed.is_initialized():
        return items
    return items[distributed.get_rank() :: distributed.get_world_size()]


def summed(own: Tensor) -> Tensor:
    """Over all replicas. No gradient flows through it."""
    total = own.detach().clone()
    if distributed.is_initialized():
        distributed.all_reduce(total)
    return total


@contextmanager
def relayed(hear: Callable[[Any], None]) -> Iterator[Callable[[Any], None]]:
    """A function that spawned processes can take along, to call `hear` in this one."""
    queue = multiprocessing.get_context("spawn").Queue()

    def listen() -> None:
        for message in iter(queue.get, None):
            hear(message)

    with ThreadPoolExecutor(1) as thread:
        # Prefect finds the run that it logs to in the context.
        listening = thread.submit(copy_context().run, listen)
        try:
            yield queue.put
        finally:
            queue.put(None)
    listening.result()
