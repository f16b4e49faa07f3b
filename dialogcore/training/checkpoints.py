"""Checkpoints that an interruption or a full disk can't leave half written."""

import io
import logging
import os
import pickle
import time
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import published_file

_log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = "TURNPATH_CHECKPOINT_SECONDS"
_DEFAULT_SECONDS, _STEPS_PER_BROADCAST = 300, 50


class TimedCheckpoint(Checkpoint):
    """Saves within an epoch, whenever the last checkpoint is older than the interval.

    Lightning's own may save after an epoch's last batch, and resuming from there skips validation.
    """

    def __init__(self, path: Path) -> None:
        asked = os.environ.get(CHECKPOINT_SECONDS) or str(_DEFAULT_SECONDS)
        if not asked.isdecimal():
            raise TurnpathError(f"{CHECKPOINT_SECONDS} is '{asked}'. Set it to a whole number.")
        self.path, self.seconds, self.saved_at = path, int(asked), time.monotonic()

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.saved_at = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        # Agreeing on the time makes replicas wait for their GPUs.
        if module.on_gpu and trainer.world_size > 1 and trainer.global_step % _STEPS_PER_BROADCAST:
            return
        is_due = trainer.strategy.broadcast(time.monotonic() - self.saved_at >= self.seconds)
        if is_due and not trainer.is_last_batch:
            trainer.save_checkpoint(self.path)
            self.saved_at = time.monotonic()


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's plugin writes to the system's temporary folder, and may then copy in place."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        # Writing the file itself, torch would report a full disk as a fault in its zip format.
        content = io.BytesIO()
        torch.save(checkpoint, content)
        with published_file(Path(path)) as draft:
            draft.write_bytes(content.getbuffer())


def resumable(path: Path) -> Path | None:
    """Give `path` if it holds a whole checkpoint. A damaged one is deleted, with a notice."""
    if not path.exists():
        return None
    content = io.BytesIO(path.read_bytes())
    try:
        torch.load(content, map_location="meta")
    except (EOFError, RuntimeError, ValueError, pickle.UnpicklingError):
        _log.warning("%s: the checkpoint is damaged, so training starts over.", path)
        path.unlink()
        return None
    return path
