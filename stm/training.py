"""Training any of the networks: softmax over candidates, Adam and early stopping."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch.callbacks import EarlyStopping
from torch import Tensor

from dialogcore.errors import TurnpathError
from dialogcore.runtime.devices import choose_device, large_matrix_precision, mixed_precision, send
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.training.batches import Batches
from dialogcore.training.loop import Epoch, EpochTraining, OnStep
from dialogcore.training.replicas import all_reduce_sum, replica_share
from dialogcore.training.schedule import warmup_schedule
from stm.config import ModelConfig, TrainingConfig
from stm.data.batching import (
    Batch,
    Texts,
    collate_by_length,
    collate_shared,
    group_by_conversation,
    group_examples,
)
from stm.data.examples import Corpus, RankingExample
from stm.data.negatives import require_conversations, right_answers, with_negatives
from stm.data.words import FindVectors
from stm.evaluation.metrics import SCORE_NAMES, example_scores
from stm.inference.scores import score_examples
from stm.losses import cross_entropy, hybrid_loss
from stm.model.folder import Model
from stm.model.hybrid.network import HybridSTM
from stm.model.initialisation import centre_features, from_trained, new_model
from stm.model.inputs import repad
from stm.model.ranker import Phase, Ranker
from stm.rescoring.training import calibrate, tune_language_model

_WARMUP_STEPS = 50


@dataclass
class _Split:
    examples: list[RankingExample]
    texts: Texts


@explaining_out_of_memory("training", "stm.training.examples_per_batch")
def train(
    training: Corpus,
    validation: Corpus,
    model_config: ModelConfig,
    config: TrainingConfig,
    find_vectors: FindVectors,
    work: Path,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    progress_bar: bool = False,
    on_step: OnStep | None = None,
) -> Model:
    """Train a model and give its best epoch. Features and checkpoints in `work` are resumed."""
    torch.manual_seed(config.seed)
    corpora = [corpus.with_chosen_turns(model_config) for corpus in (training, validation)]
    if config.start_from:
        model = from_trained(Path(config.start_from), corpora[0], model_config)
    else:
        model = new_model(corpora[0], model_config, find_vectors)
    train_split, valid_split = (
        _Split(corpus.examples, model.read(corpus.texts, work / f"{name}.features"))
        for name, corpus in zip(("training", "validation"), corpora, strict=True)
    )
    network = model.network
    if isinstance(network, HybridSTM):
        network.freeze(config)
    if not config.start_from:
        centre_features(network, train_split.texts)
    phases, epochs_done = network.training_phases(config), 0
    for phase in phases:
        module = _Training(network.train(), phase, train_split, valid_split, on_epoch)
        module.first_epoch = epochs_done + 1
        best = module.fit(phase.config.epochs, work / phase.name, progress_bar, on_step)
        epochs_done, scores = epochs_done + len(module.epochs), module.best_scores
    if not phases:
        figures, scores = _validate(network, valid_split)
        best = {"epoch": 0, **figures}
        on_epoch(best)
    texts_cut = train_split.texts.cut + valid_split.texts.cut
    model.training = asdict(config) | {"best": best, "texts_cut": texts_cut}
    if rescorer := model.rescorer:
        if config.language_model_steps:
            checkpoints = work / "language-model"
            tune_language_model(rescorer, corpora[0], config, checkpoints, progress_bar, on_step)
        rescorer.use_own_backgrounds()
        # Replicas, and the run before a resumed one, take their scores with them.
        if len(scores) < len(valid_split.examples):
            _, scores = _validate(network.to(choose_device()), valid_split)
        model.training["rescoring"] = calibrate(rescorer, corpora[1], scores)
    return model


def ranking_loss(network: Ranker, batch: Batch) -> Tensor:
    """Give each example's cross entropy over its candidates. Right ones share the target."""
    with mixed_precision(batch.right.device):
        scores = network(batch.pairs, network.encode_candidates(batch.candidates))
    logits = repad(scores.float(), batch.pairs.options >= 0, -math.inf)
    return cross_entropy(network, logits, batch)


def _validate(network: Ranker, split: _Split) -> tuple[Epoch, list[np.ndarray]]:
    """Give the figures, and the scores of this replica's examples."""
    examples, sums = replica_share(split.examples), np.zeros(len(SCORE_NAMES))
    found = score_examples(network.eval(), examples, split.texts)
    for example, scores in zip(examples, found, strict=True):
        assert example.right is not None
        right = np.append(example.right, not example.right.any())
        sums += example_scores(scores, right[: len(scores)], int(right[len(scores) :].sum()))
    means = all_reduce_sum(send(torch.from_numpy(sums), network.device)) / len(split.examples)
    named = zip(SCORE_NAMES, means.tolist(), strict=True)
    return {f"valid_{name}": mean for name, mean in named}, found


class _Training(EpochTraining):
    network: Ranker
    section = "stm.training"

    def __init__(
        self,
        network: Ranker,
        phase: Phase,
        training: _Split,
        validation: _Split,
        on_epoch: Callable[[Epoch], None],
    ) -> None:
        config = phase.config
        super().__init__(network, config.seed, on_epoch)
        self.config, self.context_negatives = config, phase.context_negatives
        self.train_split, self.valid_split = training, validation
        self.early_stopping = EarlyStopping("valid_MRR", patience=config.patience, mode="max")
        self.best_scores: list[np.ndarray] = []
        self.answers = right_answers(training.examples)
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
        texts, count = self.train_split.texts, self.config.negatives

        shared = self.network.encodes_messages_alike

        def groups() -> Iterator[list[RankingExample]]:
            examples, size = self.train_split.examples, self.config.examples_per_batch
            rng = self.epoch_rng()
            for group in (
                group_by_conversation(examples, size, rng)
                if shared
                else group_examples(examples, texts, size, rng)
            ):
                if count:
                    group = with_negatives(group, count, self.answers, rng, self.context_negatives)
                yield group

        collate = partial(collate_shared if shared else collate_by_length, texts=texts)
        return self.epoch_batches(groups, self.steps_per_epoch, collate)

    def _losses(self, batch: Batch) -> Tensor:
        if not isinstance(self.network, HybridSTM):
            return ranking_loss(self.network, batch)
        with large_matrix_precision(batch.right.device):
            return hybrid_loss(self.network, batch, self.config.hard_negatives)

    def training_step(self, share: tuple[list[Batch], int]) -> Tensor:
        batches, weight = share
        return self.step_loss(torch.cat(list(map(self._losses, batches))), weight)

    def on_train_epoch_end(self) -> None:
        loss = self.take_epoch_loss()
        figures, scores = _validate(self.network, self.valid_split)
        self.end_epoch({"train_loss": loss, **figures})
        if self.best_epoch() is self.epochs[-1]:
            self.best_scores = scores
        self.network.train()

    def configure_optimizers(self) -> Any:
        steps = self.total_steps(self.steps_per_epoch)
        adam = torch.optim.Adam(self.network.parameter_groups(self.config), fused=True)
        return warmup_schedule(adam, steps, min(_WARMUP_STEPS, self.steps_per_epoch, steps))
