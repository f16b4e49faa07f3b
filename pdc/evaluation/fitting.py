"""Training a small network to pick the labelled options: a pronoun's antecedents, or earlier turns.

The scripts that fit the shipped weights use it, and so does cross-validation on CAsT.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.lr_scheduler import LRScheduler


class OptionBatch(NamedTuple):
    """The options of some examples, end to end. Each example has at least one right option."""

    features: Tensor
    """[options, features]"""
    right: Tensor
    """[options]"""
    counts: Tensor
    """[examples], the number of options of each."""
    weights: Tensor
    """[examples], the weight of each in the loss."""


def train(
    score: Callable[[Tensor], Tensor],
    parameters: Sequence[Tensor],
    batches: Sequence[OptionBatch],
    schedule: Callable[[torch.optim.Optimizer, int], LRScheduler],
    *,
    epochs: int,
    learning_rate: float,
    weight_decay: float,
    spread: float = 0.0,
) -> None:
    """Train with Adam the parameters from which `score` gives each option its logit.

    `schedule` takes the optimizer and the number of steps.
    """
    trained = [parameter.requires_grad_() for parameter in parameters]
    optimizer = torch.optim.Adam(trained, learning_rate, weight_decay=weight_decay)
    scheduler = schedule(optimizer, epochs * len(batches))
    for batch in [*batches] * epochs:
        optimizer.zero_grad()
        listwise_loss(score(batch.features), batch, spread).backward()
        optimizer.step()
        scheduler.step()


def listwise_loss(logits: Tensor, batch: OptionBatch, spread: float) -> Tensor:
    """Give the right options' negative log-likelihood, under a softmax within each example.

    `spread` is the weight on each right option alone. The rest is on their summed probability.
    """
    owners = torch.repeat_interleave(batch.counts)

    def by_example(values: Tensor) -> Tensor:
        return values.new_zeros(len(batch.counts)).index_add(0, owners, values)

    odds = logits.double().exp()
    probabilities = odds / by_example(odds)[owners]
    together = by_example(probabilities * batch.right).log()
    alone = by_example(probabilities.log() * batch.right) / by_example(batch.right.double())
    return -((1 - spread) * together + spread * alone) @ batch.weights
