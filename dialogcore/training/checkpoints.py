"""Checkpoints that an interruption or a full disk can't leave half written."""

import io
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from dialogcore.storage.files import published_file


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
