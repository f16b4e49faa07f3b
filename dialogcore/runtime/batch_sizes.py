"""Bounding batches by their tokens, so that no batch is padded to one very long text."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

from dialogcore.errors import TurnpathError
from dialogcore.runtime.devices import on_gpu

Item = TypeVar("Item")

BATCH_TOKENS = "TURNPATH_BATCH_TOKENS"
_DEFAULT_TOKENS = 16_000
# One more pass through a network costs about as much as this many tokens.
_TOKENS_PER_PASS = 1_000
_GPU_BYTES_PER_BATCH, _MOST_BATCHES = 9 * 2**30, 8


def batch_scale() -> int:
    """Give how many of a CPU's batches make one in answering and ranking, by the GPU's memory."""
    memory = torch.cuda.get_device_properties().total_memory if on_gpu() else 0
    return min(max(memory // _GPU_BYTES_PER_BATCH, 1), _MOST_BATCHES)


def batch_tokens() -> int:
    """Give the size of a batch in answering and ranking. It bounds memory, and is no param."""
    asked = os.environ.get(BATCH_TOKENS) or str(_DEFAULT_TOKENS * batch_scale())
    if not asked.isdecimal() or int(asked) < 1:
        raise TurnpathError(f"{BATCH_TOKENS} is '{asked}'. Set it to a whole number above 0.")
    return int(asked)


def micro_batches(
    items: Sequence[Item], sizes: Callable[[Item], Sequence[int]]
) -> list[Sequence[Item]]:
    """Split a training batch by length, wherever that saves half of its padded size.

    `sizes` gives an item's tokens in each part that is padded separately. An ordinary batch stays
    whole, and in its order.
    """
    if len(items) < 2:
        return [items]
    table = np.array([sizes(item) for item in items])
    order = np.argsort(-table.sum(1), kind="stable")
    longest, shortest = (_padded_sizes(table[rows]) for rows in (order, order[::-1]))
    split = longest[:-1] + shortest[-2::-1] + _TOKENS_PER_PASS
    if split.min() > longest[-1] / 2:
        return [items]
    halves = np.split(order, [split.argmin() + 1])
    return [part for half in halves for part in micro_batches([items[i] for i in half], sizes)]


def _padded_sizes(table: np.ndarray) -> np.ndarray:
    """Give the padded size of a batch of the first row, of the first two rows, and so on."""
    return np.maximum.accumulate(table).sum(1) * np.arange(1, len(table) + 1)
