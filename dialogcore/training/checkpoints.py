"""Checkpoints that an interruption or a full disk can't leave half written."""

import io
import logging
import pickle
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from dialogcore.storage.files import published_file

_log = logging.getLogger(__name__)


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
