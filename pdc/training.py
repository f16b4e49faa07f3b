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
from pdc.prompts import Prompter


@dataclass
class Trained:
    network: PDC
    """With the weights of the best epoch."""
    vocabulary: Vocabulary
    prompter: Prompter | None
    best: Epoch
    turns_cut: int
    """Training turns whose history was longer than GPT-2 reads."""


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
    prompter = Prompter(model.pretrained) if model.decoder == "gpt2" else None
    gpt2 = prompter.network(pretrained=True) if prompter else None
    network = PDC(model, len(vocabulary), video_widths, gpt2)
    rows, held_out = (training_rows(part, vocabulary, prompter) for part in (training, validation))
    module = _JointTraining(network, config, rows, held_out, on_epoch)
    best = module.fit(config.epochs, checkpoints, progress_bar)
    return Trained(network, vocabulary, prompter, best, sum(row.tokens_cut > 0 for row in rows))


class _JointTraining(EpochTraining):
    network: PDC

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
        return (sums[0::2] / sums[1::2].clamp(min=1)).sum()

    def on_train_epoch_end(self) -> None:
        """Mean losses: per word for texts, per step for paths, and over answers and paths."""
        epoch: Epoch = {}
        for phase in ("train", "valid"):
            answer, words, path, steps, question, asked = self.totals.pop(phase).tolist()
            parts = {
                "answer": (answer, words),
                "path": (path, steps),
                "question": (question, asked),
            }
            epoch |= {f"{phase}_{name}_loss": total / n for name, (total, n) in parts.items() if n}
            # In a plain sum, the few steps would decide the best epoch while answers improve.
            epoch[f"{phase}_loss"] = (answer + path) / (words + steps)
        self.end_epoch(epoch, "pdc.training")

    def configure_optimizers(self) -> Any:
        per_epoch = math.ceil(len(self.training_rows) / self.config.dialogues_per_batch)
        new, pretrained = self.network.parameters_by_origin()
        groups: list[dict[str, Any]] = [
            {"params": new, "lr": self.config.learning_rate},
            {"params": pretrained, "lr": self.config.pretrained_learning_rate},
        ]
        adam = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        return rise_then_fall(
            adam, self.config.epochs * per_epoch, self.config.warmup_epochs * per_epoch
        )
