"""Several copies of a network that train as one, through Lightning's DDP."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from torch import Tensor, distributed

Item = TypeVar("Item")


def replica_share(items: Sequence[Item]) -> Sequence[Item]:
    """Give this replica's items. Each item goes to one replica, so a share may be empty."""
    if not distributed.is_initialized():
        return items
    return items[distributed.get_rank() :: distributed.get_world_size()]


def all_reduce_sum(own: Tensor) -> Tensor:
    """Sum a tensor over all replicas. No gradient flows through the result."""
    total = own.detach().clone()
    if distributed.is_initialized():
        distributed.all_reduce(total)
    return total


@contextmanager
def forward_calls(callback: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """Yield a function that spawned processes can call, to run `callback` in this process."""
    queue = multiprocessing.get_context("spawn").Queue()

    def listen() -> None:
        for arguments in iter(queue.get, None):
            callback(*arguments)

    with ThreadPoolExecutor(1) as thread:
        # Prefect finds the run that it logs to in the context.
        listening = thread.submit(copy_context().run, listen)
        try:
            yield partial(_put, queue)
        finally:
            queue.put(None)
    listening.result()


def _put(queue: Any, *arguments: Any) -> None:
    queue.put(arguments)
