"""Tuning the rescorer: its language model on training text, and the rest on validation data."""

import math
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from dialogcore.networks.likelihoods import Tokens, TokenTree, token_log_likelihoods
from dialogcore.training.batches import Batches
from dialogcore.training.loop import Epoch, EpochTraining, OnStep
from dialogcore.training.schedule import warmup_schedule
from stm.config import TrainingConfig
from stm.data.examples import Corpus
from stm.rescoring.rescorer import SETTING, Rescorer, count_within

_PASSAGES_PER_BATCH, _WARMUP_SHARE = 4, 0.05
_EXAMPLES_FOR_WEIGHT, _LEAST_COEFFICIENT = 500, 1e-3
# Keeps the coefficients finite where a few validation examples can all be got right.
_RIDGE = 0.01
_OVERTURNS_KEPT = 0.95


def passages(rescorer: Rescorer, corpus: Corpus) -> list[Tokens]:
    """Give runs of messages that each end in a right answer that no earlier run holds."""
    found, covered = [], set[tuple[int, int]]()
    for example in sorted(corpus.examples, key=lambda example: -example.place):
        for answer in example.options[example.right].tolist():
            if (example.conversation, answer) in covered:
                continue
            context = rescorer.context_lines(example, corpus.texts)
            numbers = [answer, *example.context[: len(context)].tolist()]
            covered.update((example.conversation, number) for number in numbers)
            found.append([*chain(*context[::-1], rescorer.line(corpus.texts[answer]))])
    return found


def tune_language_model(
    rescorer: Rescorer,
    training: Corpus,
    config: TrainingConfig,
    checkpoints: Path,
    progress_bar: bool,
    on_step: OnStep | None,
) -> None:
    """Train its upper half for `language_model_steps`, or for one epoch if that is shorter."""
    model = rescorer.model
    model.freeze(model.config.num_hidden_layers // 2, True, SETTING)
    module = _Training(rescorer, passages(rescorer, training), config)
    epochs = min(config.language_model_steps / module.steps_per_epoch, 1)
    module.fit(epochs, checkpoints, progress_bar, on_step)


def calibrate(
    rescorer: Rescorer, validation: Corpus, scores: Sequence[np.ndarray]
) -> dict[str, float]:
    """Set the weight and the margin from the network's validation `scores`, and give figures."""
    step, rescorer.margin = math.ceil(len(scores) / _EXAMPLES_FOR_WEIGHT), None
    examples = validation.examples[::step]
    shortlists, right = [], []
    for example, own in zip(examples, scores[::step], strict=True):
        shortlist = rescorer.shortlist(example, own, validation.texts)
        is_right = np.isin(shortlist.candidates, example.options[example.right])
        if is_right.any():
            shortlists.append(shortlist)
            right.append(is_right)
    information = rescorer.mutual_information(shortlists, validation.texts)
    pairs = zip(shortlists, information, strict=True)
    features = [np.stack([shortlist.scores, added], 1) for shortlist, added in pairs]
    rescorer.weight = fit_weight(features, right) if features else 0
    rescorer.margin = fit_margin(features, rescorer.weight)

    def recall(weight: float, margin: float | None = None) -> float:
        firsts = (_first(own, weight, margin) for own in features)
        return sum(bool(own[n]) for own, n in zip(right, firsts, strict=True)) / len(examples)

    return {
        "examples": len(examples),
        "R@1_before": recall(0),
        "R@1": recall(rescorer.weight, rescorer.margin),
        "R@1_without_margin": recall(rescorer.weight),
    }


def _first(features: np.ndarray, weight: float, margin: float | None = None) -> int:
    """Give the place of the candidate that rescoring puts first."""
    return int((features[: count_within(features[:, 0], margin)] @ [1, weight]).argmax())


def fit_margin(features: Sequence[np.ndarray], weight: float) -> float | None:
    """Give a lead in the network's score that rescoring seldom overturns, if there is evidence."""
    leads = [own[0, 0] - own[n, 0] for own in features if (n := _first(own, weight))]
    if len(leads) * (1 - _OVERTURNS_KEPT) < 1:
        return None
    return float(np.quantile(leads, _OVERTURNS_KEPT, method="higher"))


@torch.enable_grad()
def fit_weight(features: Sequence[np.ndarray], right: Sequence[np.ndarray]) -> float:
    """Fit a softmax regression to `features` [candidates, 2], and give the second one's weight.

    It is relative to the first one's, and never negative.
    """
    table, is_right, is_real = (
        pad_sequence(list(map(torch.as_tensor, rows)), batch_first=True)
        for rows in (features, right, [np.ones_like(own) for own in right])
    )
    coefficients = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([coefficients], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = table.double() @ coefficients
        every, own = (logits.where(mask, -math.inf).logsumexp(1) for mask in (is_real, is_right))
        total = (every - own).sum() + _RIDGE * coefficients.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    first, second = coefficients.tolist()
    return round(max(second, 0) / max(first, _LEAST_COEFFICIENT), 4)


class _Training(EpochTraining):
    section, rate_key = "stm.training", "language_model_learning_rate"
    loss_name = "language_model_step_loss"

    def __init__(self, rescorer: Rescorer, passages: list[Tokens], config: TrainingConfig) -> None:
        super().__init__(rescorer.model.train(), config.seed, lambda epoch: None)
        self.heading, self.passages, self.config = rescorer.heading, passages, config
        self.steps_per_epoch = math.ceil(len(passages) / _PASSAGES_PER_BATCH)

    def best_epoch(self) -> Epoch:
        return self.epochs[-1]

    def train_dataloader(self) -> Batches:
        def groups() -> list[list[Tokens]]:
            shuffled = self.epoch_rng().sample(self.passages, len(self.passages))
            size = _PASSAGES_PER_BATCH
            return [shuffled[start : start + size] for start in range(0, len(shuffled), size)]

        return self.epoch_batches(groups, self.steps_per_epoch, list)

    def training_step(self, share: tuple[list[Tokens], int]) -> Tensor:
        passages, weight = share
        trees = [TokenTree([], [self.heading], [passage]) for passage in passages]
        return self.step_loss(-token_log_likelihoods(self.evaluated, trees), weight)

    def on_train_epoch_end(self) -> None:
        self.end_epoch({"train_loss": self.take_epoch_loss()})

    def configure_optimizers(self) -> Any:
        steps = self.total_steps(self.steps_per_epoch)
        trained = [weight for weight in self.network.parameters() if weight.requires_grad]
        adam = torch.optim.Adam(trained, self.config.language_model_learning_rate, fused=True)
        return warmup_schedule(adam, steps, _WARMUP_SHARE * steps)
