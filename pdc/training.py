"""Joint training of the path generator and the decoder, as in the paper's Appendix A."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from dialogcore.training import Batches, Epoch, EpochTraining, rise_then_fall
from dialogcore.vocabulary import Vocabulary
from pdc.batching import Row, collate, group_rows, training_rows
from pdc.dialogues import Dialogue
from pdc.model.config import ModelConfig, TrainingConfig
from pdc.model.inputs import Batch
from pdc.model.network import PDC, Losses


@dataclass
class Trained:
    network: PDC
    """With the weights of the best epoch."""
    vocabulary: Vocabulary
    best: Epoch


def train(
    training: Sequence[Dialogue],
    validation: Sequence[Dialogue],
    model: ModelConfig,
    config: TrainingConfig,
    checkpoints: Path,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    progress_bar: bool = False,
) -> Trained:
    """Train, going on from the checkpoint in `checkpoints` if there is one."""
    vocabulary = Vocabulary.count(
        (text for dialogue in training for text in dialogue.texts()), model.min_word_count
    )
    torch.manual_seed(config.seed)
    video_widths = {stream: frames.shape[1] for stream, frames in training[0].video.items()}
    network = PDC(model, len(vocabulary), video_widths)
    module = _JointTraining(
        network,
        config,
        training_rows(training, vocabulary),
        training_rows(validation, vocabulary),
        on_epoch,
    )
    return Trained(network, vocabulary, module.fit(config.epochs, checkpoints, progress_bar))


class _JointTraining(EpochTraining):
    def __init__(
        self,
        network: PDC,
        config: TrainingConfig,
        training: list[Row],
        validation: list[Row],
        on_epoch: Callable[[Epoch], None],
    ) -> None:
        super().__init__(network, config.seed, on_epoch)
        self.config = config
        self.training_rows, self.validation_rows = training, validation
        self.totals: dict[str, Tensor] = {}

    def best_epoch(self) -> Epoch:
        return min(self.epochs, key=lambda epoch: epoch["valid_loss"])

    def train_dataloader(self) -> Batches:
        draw = self.epoch_draw()
        groups = group_rows(self.training_rows, self.config.dialogues_per_batch, draw)
        return Batches(groups, partial(collate, draw=draw))

    def val_dataloader(self) -> Batches:
        groups = group_rows(self.validation_rows, self.config.dialogues_per_batch, None)
        return Batches(groups, partial(collate, draw=None))

    def training_step(self, batch: Batch) -> Tensor:
        true_paths = self.config.decoder_path == "ground_truth"
        return self._record("train", self.network(batch, true_paths, self.config.label_smoothing))

    def validation_step(self, batch: Batch) -> None:
        self._record("valid", self.network(batch, true_paths=False))

    def _record(self, phase: str, losses: Losses) -> Tensor:
        sums = torch.stack([part.sum() for part in vars(losses).values()])
        self.totals[phase] = self.totals.get(phase, 0) + sums.detach()
        answer, words, path, steps = sums
        return answer / words + path / steps

    def on_train_epoch_end(self) -> None:
        """Mean losses: per word for answers, per step for paths, and over both."""
        epoch: Epoch = {}
        for phase in ("train", "valid"):
            answer, words, path, steps = self.totals.pop(phase).tolist()
            epoch[f"{phase}_answer_loss"], epoch[f"{phase}_path_loss"] = (
                answer / words,
                path / steps,
            )
            # In a plain sum, the few steps would decide the best epoch while answers improve.
            epoch[f"{phase}_loss"] = (answer + path) / (words + steps)
        self.end_epoch(epoch, "pdc.training")

    def configure_optimizers(self) -> Any:
        per_epoch = math.ceil(len(self.training_rows) / self.config.dialogues_per_batch)
        adam = torch.optim.Adam(
            self.parameters(), self.config.learning_rate, betas=(0.9, 0.98), foreach=True
        )
        return rise_then_fall(
            adam, self.config.epochs * per_epoch, self.config.warmup_epochs * per_epoch
        )
