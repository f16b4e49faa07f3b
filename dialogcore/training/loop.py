"""What training any of the models shares: resuming, replicas, and the best epoch's weights."""

import logging
import math
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint, RichProgressBar
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor, nn

from dialogcore.errors import TurnpathError
from dialogcore.runtime.devices import choose_device, replica_count
from dialogcore.training.checkpoints import AtomicCheckpointIO, resumable
from dialogcore.training.replicas import forward_calls, replica_share

Epoch = dict[str, float]
"""An epoch's number, under `epoch`, and its losses and scores."""


@dataclass
class Batches:
    """This replica's share of each group, collated only as its turn comes, and its weight.

    Replicas must all take every step. One with no share borrows an item, at a weight of zero.
    """

    groups: Callable[[], Iterable[Sequence[Any]]]
    count: int
    collate: Callable[[Any], Any]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Any, int]]:
        for group in self.groups():
            share = replica_share(group)
            yield self.collate(share or group[:1]), int(bool(share))


class _EpochBar(RichProgressBar):
    """Lightning's own counts epochs from 0."""

    def _get_train_description(self, current_epoch: int) -> str:
        return f"epoch {current_epoch + 1} of {self.trainer.max_epochs}"


class EpochTraining(LightningModule):
    """`on_epoch` is called once for every epoch, including those before an interruption."""

    section: str
    """The section of params.yaml that messages name."""
    early_stopping: EarlyStopping | None = None
    """It may monitor any figure that is given to `end_epoch`."""
    first_epoch = 1
    """The number to report for the first epoch, which is higher in a later phase of training."""

    def __init__(self, network: nn.Module, seed: int, on_epoch: Callable[[Epoch], None]) -> None:
        super().__init__()
        self.network, self.seed, self.on_epoch = network, seed, on_epoch
        self.epochs: list[Epoch] = []
        self.best_weights: dict[str, Tensor] = {}

    def best_epoch(self) -> Epoch:
        raise NotImplementedError

    def fit(self, epochs: int, checkpoints: Path, progress_bar: bool) -> Epoch:
        """Train, resuming from any checkpoint, and leave the best weights in the network."""
        device = choose_device()
        replicas = replica_count(device)
        # Spawned, because DDP's default would run the whole command again in each replica.
        several = DDPStrategy(start_method="spawn", static_graph=True)
        trainer = Trainer(
            accelerator=device.type,
            devices=replicas,
            strategy=several if replicas > 1 else "auto",
            # Or Lightning would take a Slurm job's other tasks for replicas.
            plugins=[LightningEnvironment(), AtomicCheckpointIO()],
            use_distributed_sampler=False,
            max_epochs=epochs,
            gradient_clip_val=1.0,
            callbacks=[
                ModelCheckpoint(checkpoints, "last", enable_version_counter=False),
                *([self.early_stopping] if self.early_stopping else []),
                *([_EpochBar()] if progress_bar else []),
            ],
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            logger=False,
            enable_progress_bar=progress_bar,
            enable_model_summary=False,
        )
        last = checkpoints / "last.ckpt"
        run = partial(trainer.fit, self, ckpt_path=resumable(last))
        if replicas > 1:
            with forward_calls(self.on_epoch) as self.on_epoch:
                run()
            self._restore(torch.load(last, map_location="cpu"))
        else:
            run()
        if not _is_finite(self.epochs[-1]):
            raise TurnpathError(
                f"{self.section}: the loss stopped being finite in epoch {len(self.epochs)}. "
                "Lower learning_rate."
            )
        self.network.load_state_dict(self.best_weights)
        self.network.eval()
        return self.best_epoch()

    # Randomness depends on the seed and the epoch alone, so a resumed run equals an unbroken one.
    def epoch_rng(self) -> random.Random:
        return random.Random(f"{self.seed} {len(self.epochs)}")

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(self.seed * 10_000 + len(self.epochs) + self.global_rank * 1_000)

    def on_train_start(self) -> None:
        """A run may have been interrupted after the epoch at which it stopped."""
        stopping = self.early_stopping
        out_of_patience = stopping is not None and stopping.wait_count >= stopping.patience
        self.trainer.should_stop = out_of_patience or not all(map(_is_finite, self.epochs))

    def end_epoch(self, figures: Epoch) -> None:
        epoch = {"epoch": self.first_epoch + len(self.epochs), **figures}
        self.epochs.append(epoch)
        if epoch is self.best_epoch():
            weights = self.network.state_dict()
            self.best_weights = {name: w.to("cpu", copy=True) for name, w in weights.items()}
        self.log_dict(figures, sync_dist=True)
        self.trainer.should_stop = not _is_finite(epoch)
        self._report(epoch)

    def _report(self, epoch: Epoch) -> None:
        if self.global_rank == 0 and _is_finite(epoch):
            self.on_epoch(epoch)

    # One checkpoint holds the best weights too, so an interruption can't leave two that disagree.
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(epochs=self.epochs, best_weights=self.best_weights)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._restore(checkpoint)
        for epoch in self.epochs:
            self._report(epoch)

    def _restore(self, checkpoint: dict[str, Any]) -> None:
        self.epochs, self.best_weights = checkpoint["epochs"], checkpoint["best_weights"]


def quiet_lightning() -> None:
    """Hide Lightning's tips and notices for the rest of the process. Users can't act on them."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module=r"lightning\.")


def _is_finite(epoch: Epoch) -> bool:
    return all(map(math.isfinite, epoch.values()))
