"""Lightning's trainer, as both models set it up."""

import math
from pathlib import Path

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, RichProgressBar
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from dialogcore.runtime.devices import choose_device, replica_count
from dialogcore.training.checkpoints import AtomicCheckpointIO, TimedCheckpoint


def new_trainer(
    epochs: float, checkpoints: Path, progress_bar: bool, stopping: Callback | None
) -> Trainer:
    """Give a trainer that writes `last.ckpt` in `checkpoints`, by time and after each epoch."""
    device = choose_device()
    replicas = replica_count(device)
    # Spawned, because DDP's default would run the whole command again in each replica.
    several = DDPStrategy(start_method="spawn", static_graph=True)
    return Trainer(
        accelerator=device.type,
        devices=replicas,
        strategy=several if replicas > 1 else "auto",
        # Or Lightning would take a Slurm job's other tasks for replicas.
        plugins=[LightningEnvironment(), AtomicCheckpointIO()],
        use_distributed_sampler=False,
        max_epochs=math.ceil(epochs),
        gradient_clip_val=1.0,
        callbacks=[
            ModelCheckpoint(checkpoints, "last", enable_version_counter=False),
            TimedCheckpoint(checkpoints / "last.ckpt"),
            *([stopping] if stopping else []),
            *([_EpochBar()] if progress_bar else []),
        ],
        reload_dataloaders_every_n_epochs=1,
        num_sanity_val_steps=0,
        logger=False,
        enable_progress_bar=progress_bar,
        enable_model_summary=False,
    )


class _EpochBar(RichProgressBar):
    """Lightning's own counts epochs from 0, and hides the cursor, for good if it is killed."""

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        super().on_train_start(trainer, module)
        if self.progress:
            self.progress.console.show_cursor()

    def _get_train_description(self, current_epoch: int) -> str:
        return f"epoch {current_epoch + 1} of {self.trainer.max_epochs}"
