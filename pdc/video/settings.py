"""The settings of video features, as feature folders and models store them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dialogcore.errors import TurnpathError, require_between, require_known_format
from dialogcore.runtime.sources import file_digest

PICTURE, SOUND = "picture", "sound"
STREAMS = (PICTURE, SOUND)
VERSION = 1
"""Of the computation. Any change that gives other numbers for the same settings raises it."""

StreamSettings = dict[str, Any]
_MODEL_SUFFIXES = (".json", ".safetensors", ".bin")
_FIELDS = {
    PICTURE: ("picture_encoder", "picture_rate", "frame_size", "grid"),
    SOUND: ("sound_encoder", "sound_rate"),
}
"""A stream's record holds these fields, without the stream's name in front."""


@dataclass(frozen=True)
class FeatureSettings:
    picture_encoder: str = "facebook/dinov2-small"
    """A name on Hugging Face, or a folder."""
    picture_rate: float = 2.0
    """Steps for each second of video."""
    frame_size: int = 224
    """Frames are scaled to this many pixels a side."""
    grid: int = 2
    """Rows and columns of a frame's cells, whose means a step also holds. 0 is none."""
    sound_encoder: str = "openai/whisper-base"
    """A name on Hugging Face, or a folder."""
    sound_rate: float = 2.0
    """Steps for each second of video."""

    def __post_init__(self) -> None:
        require_between("picture_rate", self.picture_rate, 0.01, 60)
        require_between("sound_rate", self.sound_rate, 0.1, 25)
        require_between("frame_size", self.frame_size, 32, 1024)
        require_between("grid", self.grid, 0, 3)

    def stored(self) -> dict[str, StreamSettings]:
        """Give each stream's record. An encoder in a folder is known by its files' checksum."""
        streams = {}
        for stream, fields in _FIELDS.items():
            record = {name.removeprefix(f"{stream}_"): getattr(self, name) for name in fields}
            if (folder := Path(record["encoder"])).is_dir():
                record |= {"encoder": str(folder.resolve()), "checksum": _checksum(folder)}
            streams[stream] = record | {"version": VERSION}
        return streams

    @classmethod
    def from_stored(cls, streams: Mapping[str, StreamSettings]) -> Self:
        """Give the settings that make these streams again, or refuse if nothing here can."""
        values: dict[str, Any] = {}
        for stream, record in streams.items():
            require_known_format("The model", "feature", record["version"], VERSION)
            values |= {name: record[name.removeprefix(f"{stream}_")] for name in _FIELDS[stream]}
            folder = Path(record["encoder"])
            if "checksum" in record and _checksum(folder) != record["checksum"]:
                raise TurnpathError(
                    f"{folder}: is gone or has changed since it made the model's {stream} "
                    "features. Restore it, or give its new place under feature_settings in the "
                    "model's config.json."
                )
        return cls(**values)


@dataclass(frozen=True)
class DescriptionSettings:
    vision_model: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    """What sees it."""
    speech_model: str = "openai/whisper-base"
    """The Whisper that hears it."""


def _checksum(folder: Path) -> str:
    files = sorted(path for path in folder.glob("[!.]*.*") if path.suffix in _MODEL_SUFFIXES)
    return hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()[:16]
