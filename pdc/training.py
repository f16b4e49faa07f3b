"""Joint training of the path generator and the decoder, as in the paper's Appendix A."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor

from dialogcore.errors import TurnpathError
from dialogcore.vocabulary import Vocabulary
from pdc.batching import Row, collate, group_rows, training_rows
from pdc.devices import choose_device
from pdc.dialogues import Dialogue
from pdc.model.config import ModelConfig, TrainingConfig
from pdc.model.inputs import Batch
from pdc.model.network import PDC, Losses

Epoch = dict[str, float]
"""An epoch's number and its mean losses: per word for answers, per step for paths."""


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
    """Train, going on from the checkpoint in `checkpoints` if there is one.

    `on_epoch` hears of every epoch once, those before an interruption included.
    """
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
    trainer = Trainer(
        accelerator=choose_device().type,
        devices=1,
        max_epochs=config.epochs,
        gradient_clip_val=1.0,
        callbacks=[ModelCheckpoint(checkpoints, "last", enable_version_counter=False)],
        reload_dataloaders_every_n_epochs=1,
        num_sanity_val_steps=0,
        logger=False,
        enable_progress_bar=progress_bar,
        enable_model_summary=False,
    )
    last = checkpoints / "last.ckpt"
    trainer.fit(module, ckpt_path=last if last.exists() else None)
    network.load_state_dict(module.best_weights)
    return Trained(network.eval(), vocabulary, module.best_epoch())


@dataclass
class _Batches:
    groups: list[list[Row]]
    draw: random.Random | None

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[Batch]:
        return (collate(group, self.draw) for group in self.groups)


class _JointTraining(LightningModule):
    def __init__(
        self,
        network: PDC,
        config: TrainingConfig,
        training: list[Row],
        validation: list[Row],
        on_epoch: Callable[[Epoch], None],
    ) -> None:
        super().__init__()
        self.network, self.config, self.on_epoch = network, config, on_epoch
        self.training_rows, self.validation_rows = training, validation
        self.totals: dict[str, Tensor] = {}
        self.epochs: list[Epoch] = []
        self.best_weights: dict[str, Tensor] = {}

    def best_epoch(self) -> Epoch:
        return min(self.epochs, key=lambda epoch: epoch["valid_loss"])

    def train_dataloader(self) -> _Batches:
        # Chance depends on the epoch alone, so a resumed run equals an unbroken one.
        draw = random.Random(f"{self.config.seed} {len(self.epochs)}")
        return _Batches(group_rows(self.training_rows, self.config.dialogues_per_batch, draw), draw)

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(self.config.seed * 10_000 + len(self.epochs))

    def val_dataloader(self) -> _Batches:
        return _Batches(
            group_rows(self.validation_rows, self.config.dialogues_per_batch, None), None
        )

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
        epoch: Epoch = {"epoch": len(self.epochs) + 1}
        for phase in ("train", "valid"):
            answer, words, path, steps = self.totals.pop(phase).tolist()
            epoch[f"{phase}_answer_loss"], epoch[f"{phase}_path_loss"] = (
                answer / words,
                path / steps,
            )
            epoch[f"{phase}_loss"] = answer / words + path / steps
        if not all(map(math.isfinite, epoch.values())):
            raise TurnpathError(
                f"pdc.training: the loss stopped being finite in epoch {epoch['epoch']}. "
                f"Lower learning_rate from {self.config.learning_rate}."
            )
        self.epochs.append(epoch)
        if epoch is self.best_epoch():
            weights = self.network.state_dict()
            self.best_weights = {name: w.to("cpu", copy=True) for name, w in weights.items()}
        self.on_epoch(epoch)

    def configure_optimizers(self) -> Any:
        per_epoch = math.ceil(len(self.training_rows) / self.config.dialogues_per_batch)
        steps, warmup = self.config.epochs * per_epoch, self.config.warmup_epochs * per_epoch

        def rise_then_fall(step: int) -> float:
            return min((step + 1) / max(warmup, 1), (steps - step) / max(steps - warmup, 1), 1)

        adam = torch.optim.Adam(
            self.parameters(), self.config.learning_rate, betas=(0.9, 0.98), foreach=True
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(adam, rise_then_fall)
        return {"optimizer": adam, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    # The best weights ride in the one checkpoint, so an interruption can't leave two that disagree.
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(epochs=self.epochs, best_weights=self.best_weights)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.epochs, self.best_weights = checkpoint["epochs"], checkpoint["best_weights"]
        for epoch in self.epochs:
            self.on_epoch(epoch)
