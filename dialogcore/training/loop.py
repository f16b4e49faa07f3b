"""What training any of the models shares: resuming, replicas, and the best epoch's weights."""

import logging
import math
import random
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.callbacks import EarlyStopping
from torch import Tensor, nn

from dialogcore.errors import TurnpathError
from dialogcore.training.averaging import MovingAverage
from dialogcore.training.batches import Batches
from dialogcore.training.checkpoints import resumable
from dialogcore.training.loss_curve import POINTS, LossPoint, loss_listener
from dialogcore.training.replicas import all_reduce_sum, forward_calls
from dialogcore.training.trainer import new_trainer

Epoch = dict[str, float]
"""An epoch's number, under `epoch`, and its losses and scores."""
OnStep = Callable[[int, int], None]
"""Takes the number of optimiser steps done, and the number in the whole run."""


class EpochTraining(LightningModule):
    """`on_epoch` is called once for every epoch, including those before an interruption."""

    section: str
    """The section of params.yaml that messages name."""
    rate_key = "learning_rate"
    early_stopping: EarlyStopping | None = None
    """It may monitor any figure that is given to `end_epoch`."""
    loss_name = "step_loss"
    """The name of its curve of the loss within epochs."""
    first_epoch = 1
    """The number to report for the first epoch, which is higher in a later phase of training."""

    def __init__(
        self,
        network: nn.Module,
        seed: int,
        on_epoch: Callable[[Epoch], None],
        ema_decay: float = 0.0,
    ) -> None:
        super().__init__()
        self.network, self.seed, self.on_epoch = network, seed, on_epoch
        self.average = MovingAverage(network, ema_decay) if ema_decay else None
        self.epochs: list[Epoch] = []
        self.curve: list[dict[str, Any]] = []
        self.best_weights: dict[str, Tensor] = {}
        self.totals: dict[str, Tensor] = {}
        """The sums that `record` has been given in this epoch."""

    @property
    def evaluated(self) -> Any:
        """The network to validate and keep, which is the moving average if there is one."""
        return self.average.network if self.average else self.network

    def best_epoch(self) -> Epoch:
        raise NotImplementedError

    def fit(
        self, epochs: float, checkpoints: Path, progress_bar: bool, on_step: OnStep | None = None
    ) -> Epoch:
        """Train, resuming from any checkpoint, and leave the best weights in the network."""
        trainer = new_trainer(epochs, checkpoints, progress_bar, self.early_stopping)
        last, is_spawned = checkpoints / "last.ckpt", trainer.num_devices > 1
        self.planned_epochs, self.epoch_steps, self.on_step = epochs, 0, on_step
        self.on_loss = loss_listener.get()
        with ExitStack() as stack:
            if is_spawned:
                self.on_epoch = stack.enter_context(forward_calls(self.on_epoch))
                self.on_step = on_step and stack.enter_context(forward_calls(on_step))
                self.on_loss = self.on_loss and stack.enter_context(forward_calls(self.on_loss))
            trainer.fit(self, ckpt_path=resumable(last))
        if is_spawned:
            self._restore(torch.load(last, map_location="cpu"))
        if not _is_finite(self.epochs[-1]):
            raise TurnpathError(
                f"{self.section}: the loss stopped being finite in epoch {len(self.epochs)}. "
                f"Lower {self.rate_key}."
            )
        self.network.load_state_dict(self.best_weights)
        self.network.eval()
        return self.best_epoch()

    def total_steps(self, epoch_steps: int) -> int:
        """Give the number of steps in the whole run, if a whole epoch has `epoch_steps`."""
        whole = math.ceil(self.planned_epochs) - 1
        return max(round(self.planned_epochs * epoch_steps), whole * epoch_steps + 1)

    def epoch_batches(
        self,
        groups: Callable[[], Iterable[Sequence[Any]]],
        count: int,
        collate: Callable[[Any], Any],
    ) -> Batches:
        """Give this epoch's `count` training batches, or fewer in a fraction of an epoch."""
        self.epoch_steps = count
        left = self.total_steps(count) - len(self.epochs) * count
        # Lightning asks for batches even when it resumes a finished run.
        return Batches(groups, min(count, max(left, 1)), collate)

    # Randomness depends on the seed and the step alone, so a resumed run equals an unbroken one.
    def epoch_rng(self) -> random.Random:
        return random.Random(f"{self.seed} {len(self.epochs)}")

    def on_train_batch_start(self, *_: Any) -> None:
        place = f"{self.seed} {self.global_step} {self.global_rank}"
        torch.manual_seed(random.Random(place).getrandbits(63))

    def on_before_backward(self, loss: Tensor) -> None:
        if self.on_loss:
            self.record("curve", torch.stack([loss, torch.ones_like(loss)]).float())

    def optimizer_step(self, *arguments: Any, **options: Any) -> None:
        super().optimizer_step(*arguments, **options)
        # Lightning counts this step only afterwards.
        done = self.global_step + 1
        if self.average:
            self.average.update(self.network, done)
        epoch_steps = self.epoch_steps or int(self.trainer.num_training_batches)
        total = self.total_steps(epoch_steps)
        # By steps and not by time, so that a resumed run has the curve of an unbroken one.
        if self.on_loss and (done % math.ceil(total / POINTS) == 0 or done == total):
            losses, count = self.totals.pop("curve").tolist()
            epoch = self.first_epoch - 1 + done / epoch_steps
            point = LossPoint(self.loss_name, done, total, epoch, losses / count)
            self.curve.append(point._asdict())
            self._report_loss(point)
        if self.on_step and self.global_rank == 0:
            self.on_step(done, total)

    def record(self, phase: str, own: Tensor) -> Tensor:
        """Sum `own` over the replicas, add that to `totals[phase]`, and give it."""
        sums = all_reduce_sum(own)
        self.totals[phase] = (
            self.totals[phase].to(sums.device) + sums if phase in self.totals else sums
        )
        return sums

    def step_loss(self, losses: Tensor, weight: int) -> Tensor:
        """Give this replica's part of the mean of all replicas' `losses`, and record them."""
        own = losses.sum() * weight
        _, count = self.record(
            "train", torch.stack([own, torch.full_like(own, len(losses) * weight)])
        )
        # DDP takes the mean of the replicas' gradients, where their sum is wanted.
        return own / count * self.trainer.world_size

    def take_epoch_loss(self) -> float:
        """Give the mean of what `step_loss` has recorded, and start afresh."""
        total, count = self.totals.pop("train").tolist()
        return total / count

    def on_train_start(self) -> None:
        """A run may have been interrupted after the epoch at which it stopped."""
        stopping = self.early_stopping
        out_of_patience = stopping is not None and stopping.wait_count >= stopping.patience
        self.trainer.should_stop = out_of_patience or not all(map(_is_finite, self.epochs))

    def end_epoch(self, figures: Epoch) -> None:
        epoch = {"epoch": self.first_epoch + len(self.epochs), **figures}
        self.epochs.append(epoch)
        if epoch is self.best_epoch():
            weights = self.evaluated.state_dict()
            self.best_weights = {name: w.to("cpu", copy=True) for name, w in weights.items()}
        self.log_dict(figures, sync_dist=True)
        self.trainer.should_stop = not _is_finite(epoch)
        self._report(epoch)

    def _report(self, epoch: Epoch) -> None:
        if self.global_rank == 0 and _is_finite(epoch):
            self.on_epoch(epoch)

    def _report_loss(self, point: LossPoint) -> None:
        if self.global_rank == 0 and self.on_loss:
            self.on_loss(point)

    # One checkpoint holds the best weights too, so an interruption can't leave two that disagree.
    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint.update(epochs=self.epochs, best_weights=self.best_weights, totals=self.totals)
        checkpoint["curve"] = self.curve

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._restore(checkpoint)
        for point in self.curve:
            self._report_loss(LossPoint(**point)._replace(is_replayed=True))
        for epoch in self.epochs:
            self._report(epoch)

    def _restore(self, checkpoint: dict[str, Any]) -> None:
        self.epochs, self.best_weights = checkpoint["epochs"], checkpoint["best_weights"]
        self.totals = checkpoint.get("totals", {})
        self.curve = checkpoint.get("curve", [])


def quiet_lightning() -> None:
    """Hide Lightning's tips and notices for the rest of the process. Users can't act on them."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module=r"lightning\.")


def _is_finite(epoch: Epoch) -> bool:
    return all(map(math.isfinite, epoch.values()))
