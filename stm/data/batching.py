"""Examples to batches, with each distinct utterance once in a batch."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from dialogcore.runtime.batch_sizes import micro_batches
from dialogcore.runtime.devices import send
from stm.data.examples import RankingExample
from stm.model.inputs import Pairs, Sequences

_BATCHES_SORTED_TOGETHER = 50
_RUNS_PER_BATCH = 2


class Texts(Protocol):
    """A corpus's texts, in the form that a network reads."""

    lengths: np.ndarray
    cut: int
    """How many were longer than `max_words`."""

    def take(self, numbers: np.ndarray) -> Sequences: ...


@dataclass
class Batch:
    pairs: Pairs
    candidates: Sequences
    right: Tensor
    """[examples, most options]"""

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.pairs.to(device), self.candidates.to(device), send(self.right, device))


def pad(rows: Sequence[np.ndarray], filler: int = -1) -> Tensor:
    table = np.full((len(rows), max(map(len, rows))), filler)
    for row, values in zip(table, rows, strict=True):
        row[: len(values)] = values
    return torch.from_numpy(table)


def make_pairs(examples: Sequence[RankingExample], texts: Texts, candidates: np.ndarray) -> Pairs:
    """Pair the examples' contexts with their options, as indices into the sorted `candidates`."""
    messages = np.unique(np.concatenate([example.context for example in examples]))
    return index_pairs(examples, texts.take(messages), messages, candidates)


def index_pairs(
    examples: Sequence[RankingExample],
    table: Sequences,
    messages: np.ndarray,
    candidates: np.ndarray,
) -> Pairs:
    """Do `make_pairs` with a `table` that already holds the sorted `messages`."""
    return Pairs(
        table,
        pad([messages.searchsorted(example.context) for example in examples]),
        pad([candidates.searchsorted(example.options) for example in examples]),
        pad([example.turn_roles() for example in examples], 0),
    )


def collate(examples: Sequence[RankingExample], texts: Texts) -> Batch:
    candidates = np.unique(np.concatenate([example.options for example in examples]))
    return Batch(make_pairs(examples, texts, candidates), texts.take(candidates), _right(examples))


def collate_shared(examples: Sequence[RankingExample], texts: Texts) -> list[Batch]:
    """Give one batch whose `candidates` hold its messages too, as most messages are both."""
    used = np.unique(np.concatenate([part for e in examples for part in (e.context, e.options)]))
    table = texts.take(used)
    return [Batch(index_pairs(examples, table, used, used), table, _right(examples))]


def _right(examples: Sequence[RankingExample]) -> Tensor:
    return pad([example.right for example in examples if example.right is not None], 0) > 0


def collate_by_length(examples: Sequence[RankingExample], texts: Texts) -> list[Batch]:
    """Give one batch or, where some contexts are far longer than the others, several."""
    parts = micro_batches(examples, lambda example: [context_size(example, texts)])
    return [collate(part, texts) for part in parts]


def context_size(example: RankingExample, texts: Texts) -> int:
    """Give the columns that a context takes in a cube. Sorting by this keeps padding low."""
    return int((texts.lengths[example.context] + 2).sum())


def group_examples(
    examples: Sequence[RankingExample], texts: Texts, size: int, rng: random.Random
) -> list[list[RankingExample]]:
    shuffled, groups = rng.sample(examples, len(examples)), []
    for start in range(0, len(shuffled), size * _BATCHES_SORTED_TOGETHER):
        part = shuffled[start : start + size * _BATCHES_SORTED_TOGETHER]
        part.sort(key=lambda example: context_size(example, texts))
        groups += [part[first : first + size] for first in range(0, len(part), size)]
    return rng.sample(groups, len(groups))


def group_by_conversation(
    examples: Sequence[RankingExample], size: int, rng: random.Random
) -> list[list[RankingExample]]:
    """Give batches of runs of a conversation's examples, which share most of their messages.

    A run takes at most half of a batch, so that the rest can be its negatives.
    """
    conversations: dict[int, list[RankingExample]] = defaultdict(list)
    for example in examples:
        conversations[example.conversation].append(example)
    runs, longest = [], max(size // _RUNS_PER_BATCH, 1)
    for own in conversations.values():
        own.sort(key=lambda example: example.place)
        parts = math.ceil(len(own) / longest)
        runs += [own[n * len(own) // parts : (n + 1) * len(own) // parts] for n in range(parts)]
    shuffled = [example for run in rng.sample(runs, len(runs)) for example in run]
    return [shuffled[start : start + size] for start in range(0, len(shuffled), size)]
