"""Writing videos' features to a folder, each video once."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from dialogcore.errors import TurnpathError
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.storage.files import published_file, write_json
from pdc.data.features import (
    MAX_FRAMES,
    SETTINGS_FILE,
    describe_settings,
    read_settings,
    same_settings,
)
from pdc.video.container import BadVideo, VideoFile, examine
from pdc.video.frames import step_count
from pdc.video.settings import PICTURE, SOUND, STREAMS, FeatureSettings

_SOURCES = "_sources"
_MOST_LISTED = 20
# Raise it when some files come to be decoded differently, so that their features are made again.
# Unlike the settings' VERSION, it leaves a trained model able to read the new ones.
_DECODING = 2


class Outcome(NamedTuple):
    counts: Counter[str]
    faults: list[str]
    """A message for each file that could not be read."""


@dataclass(frozen=True)
class FeatureFolder:
    """`<stream>/<video>.npy`, each stream's settings, and a mark for each finished video."""

    root: Path
    settings: FeatureSettings
    set_by: Literal["params", "flags", "model"] = "params"
    """Where the settings come from, for messages that say how to change one."""

    def conflict(self) -> str | None:
        """Say which features here were made another way than the settings would, if any."""
        for stream, wanted in self.settings.stored().items():
            folder = self.root / stream
            if any(folder.glob("*.npy")) and not same_settings(
                made := read_settings(folder), wanted
            ):
                return (
                    f"{folder}: holds features made {describe_settings(made)}, and these would be "
                    f"made {describe_settings(wanted)}."
                )
        return None

    def record_settings(self) -> None:
        for stream, record in self.settings.stored().items():
            write_json(self.root / stream / SETTINGS_FILE, record)

    def has(self, name: str, source: str) -> bool:
        """Tell whether a video is finished, and from the same `source`, such as a checksum."""
        mark, *arrays = self._files(name)
        with suppress(OSError, ValueError):
            is_current = json.loads(mark.read_bytes()) == [source, _DECODING]
            return is_current and all(map(Path.exists, arrays))
        return False

    def array(self, name: str, stream: str) -> Path:
        return self.root / stream / f"{name}.npy"

    def _remove(self, name: str) -> None:
        for path in self._files(name):
            path.unlink(missing_ok=True)

    def add(
        self,
        name: str,
        video: VideoFile,
        source: str,
        advance: Callable[[float], None] = lambda share: None,
    ) -> None:
        """Encode a video. `advance` is told each further share of it that is done."""
        # Not at the top, so that a run with nothing to do never loads torch.
        from pdc.video.encoders import encode_picture, encode_sound

        def reported(parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
            for part in parts:
                yield part
                advance(len(part) / sum(steps.values()))

        steps = {stream: self._steps(video, stream) for stream in STREAMS}
        self._remove(name)
        try:
            with explaining_out_of_memory("encoding a video", self._setting("frame_size")):
                for stream, encode in ((PICTURE, encode_picture), (SOUND, encode_sound)):
                    parts = reported(encode(video, self.settings))
                    _write_array(self.array(name, stream), steps[stream], parts)
        except BadVideo:
            self._remove(name)
            raise
        write_json(self._files(name)[0], [source, _DECODING])

    def _files(self, name: str) -> list[Path]:
        arrays = (self.array(name, stream) for stream in STREAMS)
        return [self.root / _SOURCES / f"{name}.json", *arrays]

    def _steps(self, video: VideoFile, stream: str) -> int:
        if stream == PICTURE and video.picture is None:
            return 1
        rate = self.settings.sound_rate if stream == SOUND else self.settings.picture_rate
        if (steps := step_count(video.seconds, rate)) > MAX_FRAMES:
            raise BadVideo(
                f"{video.path}: would have {steps:,} steps of {stream}, past the limit of "
                f"{MAX_FRAMES:,}. Split the video, or lower {self._setting(f'{stream}_rate')}."
            )
        return steps

    def _setting(self, key: str) -> str:
        return {
            "params": f"video.{key} in params.yaml",
            "flags": f"--{key.replace('_', '-')}",
            "model": f"video.{key} in the model's workspace and train it again",
        }[self.set_by]


def _write_array(path: Path, steps: int, parts: Iterable[np.ndarray]) -> None:
    """Write a .npy file as its rows come, so that they need not be held."""
    with published_file(path) as draft, draft.open("wb") as file:
        for part in parts:
            if not file.tell():
                header = {"descr": "<f4", "fortran_order": False, "shape": (steps, part.shape[1])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(part.astype("<f4").tobytes())


def extract(
    folder: FeatureFolder,
    videos: Mapping[str, Path],
    source_of: Callable[[Path], str],
    advance: Callable[[float], None] = lambda share: None,
) -> Outcome:
    """Encode the videos that the folder lacks. A bad file is noted, and the others go on.

    `source_of` gives what identifies a file's content, and `advance` is told progress in videos.
    """
    counts, faults = Counter[str](), []
    for name, path in videos.items():
        try:
            if folder.has(name, source := source_of(path)):
                counts["videos_already_done"] += 1
                advance(1)
                continue
            folder.add(name, video := examine(path), source, advance)
            counts += Counter(
                videos_encoded=1,
                videos_without_sound=int(video.sound is None),
                videos_without_a_picture=int(video.picture is None),
                videos_with_brief_damage_skipped=int(bool(video.tracks_with_damage)),
                further_tracks_left_out=video.other_tracks,
            )
        except BadVideo as fault:
            faults.append(str(fault))
        except OSError as error:
            if error.filename != str(path):
                raise
            faults.append(f"{path}: {error.strerror}. Name a readable video file.")
    return Outcome(counts, faults)


def require_no_faults(faults: list[str], closing: str = "") -> None:
    """Refuse with the faults of the files that could not be read, if there are any."""
    if faults:
        more = len(faults) - _MOST_LISTED
        lines = [*faults[:_MOST_LISTED], *([f"And {more:,} more files."] if more > 0 else [])]
        raise TurnpathError("\n".join(filter(None, [*lines, closing])))
