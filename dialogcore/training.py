"""What training any of the models shares: resuming, and keeping the best epoch's weights."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor, nn

from dialogcore.devices import choose_device
from dialogcore.errors import TurnpathError

Epoch = dict[str, float]
"""An epoch's number, under `epoch`, and its losses and scores."""


@dataclass
class Batches:
    """Collates each group only as its turn comes."""

    groups: Sequence[Any]
    collate: Callable[[Any], Any]

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[Any]:
        return map(self.collate, self.groups)


class EpochTraining(LightningModule):
    """`on_epoch` hears of every epoch once, those before an interruption included."""

    def __init__(self, network: nn.Module, seed: int, on_epoch: Callable[[Epoch], None]) -> None:
        super().__init__()
        self.network, self.seed, self.on_epoch = network, seed, on_epoch
        self.epochs: list[Epoch] = []
        self.best_weights: dict[str, Tensor] = {}

    def best_epoch(self) -> Epoch:
        raise NotImplementedError

    def fit(self, epochs: int, checkpoints: Path, progress_bar: bool) -> Epoch:
        """Train, going on from any checkpoint, and leave the best weights in the network."""
        trainer = Trainer(
            accelerator=choose_device().type,
            devices=1,
            max_epochs=epochs,
            gradient_clip_val=1.0,
            callbacks=[ModelCheckpoint(checkpoints, "last", enable_version_counter=False)],
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            logger=False,
            enable_progress_bar=progress_bar,
            enable_model_summary=False,
        )
        last = checkpoints / "last.ckpt"
        trainer.fit(self, ckpt_path=last if last.exists() else None)
        self.network.load_state_dict(self.best_weights)
        self.network.eval()
        return self.best_epoch()

    # Chance depends on the seed and the epoch alone, so a resumed run equals an unbroken one.
    def epoch_draw(self) -> random.Random:
        return random.Random(f"{self.seed} {len(self.epochs)}")

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(self.seed * 10_000 + len(self.epochs))

    def end_epoch(self, figures: Epoch, section: str) -> None:
        epoch = {"epoch": len(self.epochs) + 1, **figures}
        if not all(map(math.isfinite, epoch.values())):
            raise TurnpathError(
                f"{section}: the loss stopped being finite in epoch {epoch['epoch']}. "
                "Lower learning_rate."
            )
        self.epochs.append(epoch)
        if epoch is self.best_epoch():
            weights = self.network.state_dict()
            self.best_weights = {name: w.to("cpu", copy=True) for name, w in weights.items()}
        self.on_epoch(epoch)

    # The best weights ride in the one checkpoint, so an interruption can't leave two that disagree.
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(epochs=self.epochs, best_weights=self.best_weights)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.epochs, self.best_weights = checkpoint["epochs"], checkpoint["best_weights"]
        for epoch in self.epochs:
            self.on_epoch(epoch)


def rise_then_fall(optimizer: torch.optim.Optimizer, steps: int, warmup: float) -> dict[str, Any]:
    """For `configure_optimizers`: a rate that rises for `warmup` steps, then falls to zero."""

    def factor(step: int) -> float:
        return min((step + 1) / max(warmup, 1), (steps - step) / max(steps - warmup, 1), 1)

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
