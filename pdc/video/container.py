"""Opening a video file, choosing its tracks, and checking it whole before anything is decoded."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dialogcore.errors import TurnpathError
from pdc.video.files import require_video_extra

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.stream import Stream

MAX_SECONDS, MAX_SIDE = 2 * 3600, 8192
# FFmpeg would also play text files, still images, and playlists that name other files or URLs.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,gif,wav,mp3,aac,flac,aiff"
# FFmpeg reads a cut file as far as it goes, and tells only its log.
_SIGNS_OF_A_CUT = ("partial file", "ended prematurely")
# These declare no size, so a short last packet is how a whole recording may end.
_UNSIZED_FORMATS = ("mpegts", "mpeg", "mp3", "aac", "wav", "aiff", "flac", "gif")


class BadVideo(TurnpathError):
    """One file's fault, which need not stop the work on other files."""


@dataclass(frozen=True)
class VideoFile:
    """A file that `examine` found whole and within the limits."""

    path: Path
    start: float
    """The time stamp of its beginning, in seconds. All other times count from there."""
    seconds: float
    picture: int | None
    """The index of the picture track to read, if it has one."""
    sound: int | None
    other_tracks: int
    """How many further picture and sound tracks it has."""


@contextmanager
def opened(path: Path) -> Iterator["InputContainer"]:
    """Open a file for reading. Whatever FFmpeg refuses in the block is blamed on the file."""
    require_video_extra()
    import av

    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    try:
        # A relative name with a colon would be read as a URL.
        with av.open(str(path.absolute()), options=options, metadata_errors="ignore") as container:
            yield container
    except av.FFmpegError as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.EACCES, errno.EISDIR):
            raise BadVideo(f"{path}: {error.strerror}. Name a readable video file.") from None
        raise BadVideo(
            f"{path}: is no video, or is cut short or damaged ({error.strerror}). Replace it with "
            "a whole video file."
        ) from None


def examine(path: Path) -> VideoFile:
    """Read a file's packets without decoding them, and refuse it if it is cut or too large."""
    cut = BadVideo(f"{path}: is cut short. Copy or download it again.")
    with _error_log() as log, opened(path) as container:
        if container.format.name.startswith("mov") and _ends_inside_a_box(path):
            raise cut
        pictures, sounds = _tracks(container, "video"), _tracks(container, "audio")
        chosen = pictures[:1] + sounds[:1]
        if not chosen:
            raise BadVideo(f"{path}: has no picture or sound that can be decoded. Convert it.")
        if pictures:
            check_frame_size(path, pictures[0].width, pictures[0].height)  # type: ignore[attr-defined]
        span = _time_span(path, container, chosen)
        if not span or any(sign in text for *_, text in log for sign in _SIGNS_OF_A_CUT):
            raise cut
        picture, sound = (own[0].index if own else None for own in (pictures, sounds))
        return VideoFile(path, *span, picture, sound, len(pictures + sounds) - len(chosen))


def _time_span(
    path: Path, container: "InputContainer", tracks: list["Stream"]
) -> tuple[float, float] | None:
    """Give the tracks' start and length in seconds, or None if they are empty or end midway."""
    start = inf if container.start_time is None else container.start_time / 1e6
    last, end, is_partial = -inf, -inf, False
    for packet in filter(lambda packet: packet.size, container.demux()):
        is_partial = packet.is_corrupt and container.format.name not in _UNSIZED_FORMATS
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None or packet.is_discard or packet.stream not in tracks:
            continue
        at, duration = (float(ticks * packet.time_base) for ticks in (stamp, packet.duration or 0))
        # Before 0 there is only an audio encoder's lead-in.
        start, last, end = min(start, max(at, 0)), max(last, at), max(end, at + duration)
        if last - start > MAX_SECONDS + 1:
            raise BadVideo(
                f"{path}: is longer than the limit of {MAX_SECONDS // 3600} hours. Split it into "
                "shorter videos."
            )
    if is_partial or end == -inf:
        return None
    # At a variable frame rate, a packet may carry another frame's duration.
    declared = container.duration / 1e6 if container.duration else inf
    return start, min(end - start, max(declared, last - start), MAX_SECONDS + 1)


def check_frame_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise BadVideo(
            f"{path}: has frames of {width} x {height}, past the limit of {MAX_SIDE} pixels a "
            "side. Scale it down."
        )


def _ends_inside_a_box(path: Path) -> bool:
    """Tell whether an MP4 or MOV file is cut in its index, of which FFmpeg would read a part."""
    with path.open("rb") as file:
        end, at = path.stat().st_size, 0
        while len(header := file.read(16)) >= 8:
            size = int.from_bytes(header[:4])
            size = int.from_bytes(header[8:]) if size == 1 else size
            if size < 8 or at + size > end:
                return at + size > end and header[4:8] in (b"moov", b"moof", b"mdat")
            at = file.seek(at + size)
    return False


def _tracks(container: "InputContainer", kind: Literal["video", "audio"]) -> list["Stream"]:
    """Give the tracks that can be decoded, less cover art. The one that a player takes is first."""
    from av.stream import Disposition

    usable = [
        stream
        for stream in getattr(container.streams, kind)
        if stream.codec_context and not stream.disposition & Disposition.attached_pic
    ]
    return sorted(usable, key=lambda stream: stream is not container.streams.best(kind))


@contextmanager
def _error_log() -> Iterator[list[tuple[int, str, str]]]:
    require_video_extra()
    from av import logging

    level, skips = logging.get_level(), logging.get_skip_repeated()
    logging.set_level(logging.ERROR)
    logging.set_skip_repeated(False)
    try:
        with logging.Capture() as log:
            yield log
    finally:
        logging.set_level(level)
        logging.set_skip_repeated(skips)
