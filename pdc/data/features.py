"""Video and audio features: a folder for each stream, with a `<video>.npy` for each video."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dialogcore.errors import TurnpathError, first_few

MAX_FRAMES, MAX_WIDTH = 20_000, 32_768
SETTINGS_FILE = "_settings.json"
"""In a stream's folder, how `turnpath features` made its features."""
_TEST_SUFFIX = "_testset"


@dataclass(frozen=True)
class FeatureFile:
    name: str
    width: int = 0
    digest: str = ""
    fault: str | None = None


Listing = Mapping[str, FeatureFile]
"""A folder's files, by video."""


def stream_of(key: str) -> str:
    """Give a folder key's stream. AVSD keeps a stream's test videos in a second folder."""
    return key.lower().removesuffix(_TEST_SUFFIX)


def feature_folders(root: Path) -> dict[str, Path]:
    """Give the folders in `root` that hold features, by a key that can name a stage."""
    found: dict[str, Path] = {}
    for folder in sorted(root.iterdir()):
        if folder.is_dir() and any(_feature_files(folder)):
            key = "_".join(re.findall("[a-z0-9]+", folder.name.lower()))
            if not key or key in found:
                raise TurnpathError(
                    f"{folder}: its letters and digits don't tell it from the other folders of "
                    "features. Rename it."
                )
            found[key] = folder
    return found


def _feature_files(folder: Path) -> Iterator[Path]:
    # macOS leaves a "._" twin of each file in archives.
    return folder.glob("[!.]*.[nN][pP][yY]")


def read_settings(folder: Path) -> dict[str, Any] | None:
    """Give how a folder's features were made, or None if it has no record of that."""
    path = folder / SETTINGS_FILE
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else None
    except (ValueError, TypeError):
        raise TurnpathError(f"{path}: is damaged. Make the features again.") from None


def same_settings(first: Mapping[str, Any] | None, second: Mapping[str, Any] | None) -> bool:
    """An encoder with a checksum is the same wherever its folder lies."""
    if first and second and "checksum" in first:
        return {**first, "encoder": None} == {**second, "encoder": None}
    return first == second


def describe_settings(settings: Mapping[str, Any] | None) -> str:
    if not settings:
        return "by another program"
    return "with " + ", ".join(f"{key.replace('_', ' ')} {x}" for key, x in settings.items())


def require_settings(
    folders: Mapping[str, Path], expected: Mapping[str, Mapping[str, Any]], whose: str
) -> None:
    """Refuse folders, given by key, whose features weren't made as `expected` of their stream."""
    for key, folder in folders.items():
        made, wanted = read_settings(folder), expected.get(stream_of(key))
        if not same_settings(made, wanted):
            raise TurnpathError(
                f"{folder}: these features were made {describe_settings(made)}, but {whose} were "
                f"made {describe_settings(wanted)}. Make them the same way."
            )


def list_folder(folder: Path, videos: set[str] | None = None) -> dict[str, FeatureFile]:
    """Describe each feature file. A fault is only recorded, as that video may never be needed."""
    paths = sorted(_feature_files(folder))
    return {path.stem: _examine(path) for path in paths if videos is None or path.stem in videos}


def _examine(path: Path) -> FeatureFile:
    try:
        stored = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError) as error:
        cause = f"is no whole array of numbers ({error})" if path.stat().st_size else "is empty"
        return FeatureFile(path.name, fault=cause)
    frames = np.atleast_2d(stored)
    if not frames.size:
        fault = "is empty"
    elif frames.ndim > 2 or frames.dtype.kind not in "fiub":
        fault = f"holds {frames.dtype} of shape {frames.shape}, not numbers as (frames, width)"
    elif len(frames) > MAX_FRAMES or frames.shape[1] > MAX_WIDTH:
        fault = f"has shape {frames.shape}, past the limit of ({MAX_FRAMES}, {MAX_WIDTH})"
    elif not np.isfinite(numbers := _as_float32(frames)).all():
        fault = "holds a NaN or an infinity"
    else:
        return FeatureFile(
            path.name, frames.shape[1], hashlib.sha256(numbers.data).hexdigest()[:16]
        )
    return FeatureFile(path.name, fault=fault)


def _as_float32(frames: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(np.atleast_2d(frames), dtype=np.float32)


class Video(Mapping[str, np.ndarray]):
    """One video's features by stream. Nothing is kept, as all videos' would not fit in memory."""

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._paths = paths

    def __getitem__(self, stream: str) -> np.ndarray:
        return _as_float32(np.load(self._paths[stream]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def find_videos(
    folders: Mapping[str, tuple[Path, Listing]],
    videos: Iterable[str],
    widths: Mapping[str, int] | None = None,
) -> dict[str, Video]:
    """Give each video's features, or refuse if any is missing. `widths` are a trained model's."""
    wanted = sorted(set(videos))
    paths: dict[str, dict[str, Path]] = {video: {} for video in wanted}
    faults = []
    for stream in sorted({*map(stream_of, folders)} if widths is None else widths):
        own = [listed for key, listed in folders.items() if stream_of(key) == stream]
        found = {
            video: {at / files[video].name: files[video] for at, files in own if video in files}
            for video in wanted
        }
        if missing := [video for video in wanted if not found[video]]:
            places = " or ".join(str(at) for at, _ in own) or f"a folder named {stream}"
            faults.append(f"video {first_few(missing)}: there is no <video>.npy in {places}")
        usual = Counter(f.width for files in found.values() for f in files.values() if not f.fault)
        width = widths[stream] if widths else max(usual, key=usual.__getitem__, default=0)
        for video, files in found.items():
            if fault := _fault(files, width, "the model's" if widths else "most videos'"):
                faults.append(f"video {video}: {fault}")
            elif files:
                paths[video][stream] = next(iter(files)).absolute()
    if faults:
        more = f"\n  and {len(faults) - 20:,} more" if len(faults) > 20 else ""
        listed = "\n  ".join(faults[:20])
        raise TurnpathError(f"These features are missing or must be replaced:\n  {listed}{more}")
    return {video: Video(streams) for video, streams in paths.items()}


def _fault(files: Mapping[Path, FeatureFile], width: int, whose: str) -> str | None:
    for path, file in files.items():
        if file.fault:
            return f"{path} {file.fault}"
        if file.width != width:
            return f"{path} is {file.width} wide, but {whose} features are {width}"
    if len({file.digest for file in files.values()}) > 1:
        return f"{' and '.join(map(str, files))} differ"
    return None
