"""Training any of the networks: softmax over candidates, Adam and early stopping."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dialogcore.errors import TurnpathError
from dialogcore.runtime.devices import mixed_precision, send
from dialogcore.training.loop import Batches, Epoch, EpochTraining, rise_then_fall
from dialogcore.training.replicas import own_share, summed
from stm.config import ModelConfig, TrainingConfig
from stm.data.batching import Batch, Texts, collate, group_examples
from stm.data.examples import Corpus, Example
from stm.data.negatives import require_conversations, right_answers, with_negatives
from stm.data.words import FindVectors
from stm.evaluation.metrics import SCORE_NAMES, example_scores
from stm.inference.scores import score_examples
from stm.model.folder import Model
from stm.model.initialisation import centre_features, new_model
from stm.model.inputs import spread_real
from stm.model.ranker import Ranker

_WARMUP_STEPS = 50
_FINE_TUNING_RATE = 0.2


@dataclass
class _Split:
    examples: list[Example]
    texts: Texts


def train(
    training: Corpus,
    validation: Corpus,
    model_config: ModelConfig,
    config: TrainingConfig,
    find_vectors: FindVectors,
    work: Path,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    progress_bar: bool = False,
) -> Model:
    """Train, going on from the features and checkpoints in `work` if there are any."""
    torch.manual_seed(config.seed)
    corpora = [corpus.as_read(model_config) for corpus in (training, validation)]
    model = new_model(corpora[0], model_config, find_vectors)
    learn, judge = (
        _Split(corpus.examples, model.read(corpus.texts, work / f"{name}.features"))
        for name, corpus in zip(("training", "validation"), corpora, strict=True)
    )
    network = model.network
    centre_features(network, learn.texts)
    if model_config.name == "tfidf":
        best: Epoch = {"epoch": 0, **_validate(network, judge)}
        on_epoch(best)
    else:
        first = _Training(network, config, learn, judge, on_epoch)
        best = first.fit(config.epochs, work / "training", progress_bar)
    if model_config.name == "dam_finetuned":
        done = len(first.epochs)
        gentle = replace(
            config,
            epochs=1,
            learning_rate=config.learning_rate * _FINE_TUNING_RATE,
            negatives=config.negatives or 1,
        )
        second = _Training(
            network.train(),
            gentle,
            learn,
            judge,
            lambda epoch: on_epoch(epoch | {"epoch": done + 1}),
            related=True,
        )
        best = second.fit(1, work / "fine-tuning", progress_bar) | {"epoch": done + 1}
    model.training = asdict(config) | {"best": best, "texts_cut": learn.texts.cut + judge.texts.cut}
    return model


def ranking_loss(network: Ranker, batch: Batch) -> Tensor:
    """[examples]: cross entropy over the candidates, with right ones sharing the target."""
    offered, right = batch.pairs.options >= 0, batch.right
    with mixed_precision(right.device):
        scores = network(batch.pairs, network.encode_candidates(batch.candidates))
    logits = spread_real(scores.float(), offered, -math.inf)
    if network.sizes.offers_none:
        logits = torch.cat([logits, network.none_score(offered.sum(1, keepdim=True))], 1)
        right = torch.cat([right, ~right.any(1, keepdim=True)], 1)
    return -logits.log_softmax(1).masked_fill(~right, 0).sum(1) / right.sum(1)


def _validate(network: Ranker, split: _Split) -> Epoch:
    examples, sums = own_share(split.examples), np.zeros(len(SCORE_NAMES))
    for example, scores in zip(
        examples, score_examples(network.eval(), examples, split.texts), strict=True
    ):
        assert example.right is not None
        right = np.append(example.right, not example.right.any())
        sums += example_scores(scores, right[: len(scores)], int(right[len(scores) :].sum()))
    means = summed(send(torch.from_numpy(sums), network.device)) / len(split.examples)
    return {f"valid_{name}": mean for name, mean in zip(SCORE_NAMES, means.tolist(), strict=True)}


class _Training(EpochTraining):
    network: Ranker
    section = "stm.training"

    def __init__(
        self,
        network: Ranker,
        config: TrainingConfig,
        training: _Split,
        validation: _Split,
        on_epoch: Callable[[Epoch], None],
        related: bool = False,
    ) -> None:
        super().__init__(network, config.seed + related, on_epoch)
        self.config, self.learn, self.judge, self.related = config, training, validation, related
        self.answers = right_answers(training.examples)
        self.loss_sum = torch.zeros(())
        self.steps_per_epoch = math.ceil(len(training.examples) / config.examples_per_batch)
        if config.negatives:
            require_conversations(self.answers)
        elif all(
            example.right is not None and example.right.all() for example in training.examples
        ):
            raise TurnpathError(
                "stm.training.negatives is null, but no training example has a wrong candidate. "
                "Set it to a number."
            )

    def best_epoch(self) -> Epoch:
        return max(self.epochs, key=lambda epoch: epoch["valid_MRR"])

    def train_dataloader(self) -> Batches:
        texts, count = self.learn.texts, self.config.negatives

        def groups() -> Iterator[list[Example]]:
            draw, size = self.epoch_draw(), self.config.examples_per_batch
            for group in group_examples(self.learn.examples, texts, size, draw):
                if count:
                    group = with_negatives(group, count, self.answers, draw, self.related)
                yield group

        return Batches(groups, self.steps_per_epoch, partial(collate, texts=texts))

    def training_step(self, share: tuple[Batch, int]) -> Tensor:
        batch, weight = share
        losses = ranking_loss(self.network, batch) * weight
        own = losses.sum()
        total, examples = summed(torch.stack([own, torch.full_like(own, len(losses) * weight)]))
        self.loss_sum = self.loss_sum + total
        # DDP takes the mean of the replicas' gradients, where their sum is wanted.
        return own / examples * self.trainer.world_size

    def on_train_epoch_end(self) -> None:
        loss, self.loss_sum = self.loss_sum.item() / len(self.learn.examples), torch.zeros(())
        self.end_epoch({"train_loss": loss, **_validate(self.network, self.judge)})
        self.network.train()

    def should_stop(self) -> bool:
        no_better = len(self.epochs) - self.best_epoch()["epoch"] >= self.config.patience
        return no_better or super().should_stop()

    def configure_optimizers(self) -> Any:
        per_epoch = self.steps_per_epoch
        adam = torch.optim.Adam(self.parameters(), self.config.learning_rate, fused=True)
        return rise_then_fall(adam, self.config.epochs * per_epoch, min(_WARMUP_STEPS, per_epoch))
