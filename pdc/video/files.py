"""Finding video files, and checking that the libraries which decode them are installed."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from dialogcore.errors import TurnpathError

VIDEOS_FOLDER = "videos"
"""Beside a dialogue file, the folder in which its videos are found without being named."""
_SUFFIXES = frozenset(
    f".{suffix}"
    for suffixes in (
        "mp4 m4v mov 3gp 3g2 webm mkv avi ts mts m2ts mpg mpeg vob flv wmv asf ogv mxf dv gif",
        "wav mp3 m4a aac flac ogg oga opus mka wma aif aiff",
    )
    for suffix in suffixes.split()
)


def require_video_extra() -> None:
    if not (find_spec("av") and find_spec("PIL")):
        raise TurnpathError(
            "Reading video files needs PyAV and Pillow. Install them with "
            "`pip install 'turnpath[video]'`."
        )


def videos_in(folder: Path) -> list[Path]:
    """Give the video and sound files in a folder and below it, by their extensions."""
    return [path for path in files_in(folder) if path.suffix.lower() in _SUFFIXES]


def files_in(folder: Path) -> Iterator[Path]:
    """Yield the files in a folder and below it, less hidden ones such as macOS's `._` twins."""
    for path in sorted(folder.glob("[!.]*")):
        yield from files_in(path) if path.is_dir() else [path]


def videos_by_id(paths: Iterable[Path]) -> dict[str, Path]:
    """Give the named files, and the video and sound files in the named folders, by their stems."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise TurnpathError(f"{path}: not found. Name a video file, or a folder of them.")
        files = videos_in(path) if path.is_dir() else [path]
        if not files:
            raise TurnpathError(
                f"{path}: has no video file, such as an .mp4, .mov or .webm. Name another folder."
            )
        for file in files:
            if found.setdefault(file.stem, file).resolve() != file.resolve():
                raise TurnpathError(
                    f"{found[file.stem]} and {file} would both be the video '{file.stem}'. "
                    "Rename or move one."
                )
    return found
