"""Opening a video file, checking it whole, and decoding a track of it past brief damage."""

import errno
import mmap
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dialogcore.errors import TurnpathError
from pdc.video.files import require_video_extra
from pdc.video.timeline import JUMP_SECONDS, Shift, Timeline, move, packets

if TYPE_CHECKING:
    from av import Packet
    from av.container import InputContainer
    from av.stream import Stream

MAX_SECONDS, MAX_SIDE = 2 * 3600, 8192
# FFmpeg would also play text files, still images, and playlists that name other files or URLs.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,gif,wav,mp3,aac,flac,aiff"
# FFmpeg reads a cut file as far as it goes, and tells only its log.
_SIGNS_OF_A_CUT = ("partial file", "ended prematurely")
_SIGNS_OF_DAMAGE = ("EBML number", "exceeds containing master", "CRC mismatch")
# A join or a glitch in reception spoils a few packets. More than this is a damaged file.
_MOST_LOST_SECONDS, _MOST_LOST_SHARE = 0.2, 0.005
# These declare no size, so a short last packet is how a whole recording may end.
UNSIZED_FORMATS = ("mpegts", "mpeg", "mp3", "aac", "wav", "aiff", "flac", "gif")
# How a file begins, in the formats in which FFmpeg may stop at a join.
_SIGNATURES = {
    "matroska,webm": rb"\x1a\x45\xdf\xa3.{1,8}\x42",
    "wav": rb"RIFF.{4}WAVE",
    "aiff": rb"FORM.{4}AIF[FC]",
    "flv": rb"FLV\x01.\x00\x00\x00\x09",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
}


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
    shifts: tuple[Shift, ...] = ()
    """Where it is joined from parts, what places them one after another."""
    missing_seconds: float = 0
    """The time for which it has no packets. That is a pause, unless something shows damage."""
    tracks_with_damage: set[int] = field(default_factory=set, compare=False)
    """Those in which decoding has so far skipped a spoilt packet."""


@contextmanager
def opened(path: Path) -> Iterator["InputContainer"]:
    """Open a file for reading. Whatever FFmpeg refuses in the block is blamed on the file."""
    require_video_extra()
    import av

    options = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
    # The parts of a joined MPEG-TS file may number their tracks differently.
    options["merge_pmt_versions"] = "1"
    # PyAV 18 refuses a title that is not UTF-8, unless told by an argument that 19 lacks.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
    try:
        # A relative name with a colon would be read as a URL.
        with av.open(str(path.absolute()), options=options, **lenient) as container:
            yield container
    except av.FFmpegError as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.EACCES, errno.EISDIR):
            raise BadVideo(f"{path}: {error.strerror}. Name a readable video file.") from None
        raise _damaged(path, error.strerror) from None


def _damaged(path: Path, cause: str | None) -> BadVideo:
    return BadVideo(
        f"{path}: is no video, or is cut short or damaged ({cause}). Replace it with a whole "
        "video file."
    )


def _is_brief(lost: float, seconds: float) -> bool:
    """Tell whether a file of this length may lose so many seconds, and still count as whole."""
    return lost < _MOST_LOST_SECONDS + _MOST_LOST_SHARE * seconds


def examine(path: Path) -> VideoFile:
    """Read a file's packets without decoding them, and refuse it if it is cut or too large."""
    with _error_log() as log, opened(path) as container:
        if container.format.name.startswith("mov"):
            _check_boxes(path)
        pictures, sounds = _tracks(container, "video"), _tracks(container, "audio")
        chosen = pictures[:1] + sounds[:1]
        if not chosen:
            raise BadVideo(f"{path}: has no picture or sound that can be decoded. Convert it.")
        if pictures:
            decoder: Any = pictures[0].codec_context
            check_frame_size(path, decoder.width, decoder.height)
        timeline = _read_timeline(path, container, chosen)
        logged = " ".join(text for *_, text in log)
        if any(sign in logged for sign in _SIGNS_OF_A_CUT):
            raise _cut(path)
        start, seconds, shifts = _time_span(path, container, timeline)
        missing = _missing_seconds(path, container, timeline, start + seconds)
        if not _is_brief(missing, seconds) and _shows_damage(path, container.format.name, logged):
            raise _damaged(path, f"{missing:.1f} s are missing")
        picture, sound = (own[0].index if own else None for own in (pictures, sounds))
        others = len(pictures + sounds) - len(chosen)
        return VideoFile(path, start, seconds, picture, sound, others, tuple(shifts), missing)


def _read_timeline(path: Path, container: "InputContainer", tracks: list["Stream"]) -> Timeline:
    timeline, is_partial, read_to = Timeline(container.format), False, 0
    for packet in packets(container):
        if packet.size:
            is_partial = packet.is_corrupt and container.format.name not in UNSIZED_FORMATS
            read_to = max(read_to, packet.pos or 0)
        if packet.stream in tracks:
            _check_length(path, timeline.add(packet))
    if is_partial or not timeline.parts[0].runs:
        raise _cut(path)
    signature = _SIGNATURES.get(container.format.name)
    if signature and _holds(path, signature, read_to + 1):
        raise _joined(path)
    return timeline


def _time_span(
    path: Path, container: "InputContainer", timeline: Timeline
) -> tuple[float, float, list[Shift]]:
    """Give the tracks' start and length in seconds, and the shifts of any later parts."""
    shifts, first, last, end = timeline.placed()
    # Before 0 there is only an audio encoder's lead-in.
    start = max(first, 0.0)
    declared_start = start if container.start_time is None else container.start_time / 1e6
    # A track that isn't read may run on another clock.
    if not (timeline.may_jump and declared_start < start - JUMP_SECONDS):
        start = min(start, declared_start)
    _check_length(path, last - start)
    # At a variable frame rate, a packet may carry another frame's duration.
    declared = container.duration / 1e6 if container.duration and not shifts else inf
    return start, min(end - start, max(declared, last - start), MAX_SECONDS + 1), shifts


def _missing_seconds(
    path: Path, container: "InputContainer", timeline: Timeline, end: float
) -> float:
    if container.format.name == "aac":
        # It stores no times, so only the bytes that FFmpeg passed over show a hole.
        return end * (path.stat().st_size / timeline.size - 1)
    declared = 0 if container.format.name in UNSIZED_FORMATS else (container.duration or 0) / 1e6
    return timeline.gaps() + max(declared - end, 0)


def _check_length(path: Path, seconds: float) -> None:
    if seconds > MAX_SECONDS + 1:
        raise BadVideo(
            f"{path}: is longer than the limit of {MAX_SECONDS // 3600} hours. Split it into "
            "shorter videos."
        )


def check_frame_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise BadVideo(
            f"{path}: has frames of {width} x {height}, past the limit of {MAX_SIDE} pixels a "
            "side. Scale it down."
        )


def _check_boxes(path: Path) -> None:
    """Refuse an MP4 that is cut in its index or has another after it, as FFmpeg reads a part."""
    with path.open("rb") as file:
        end, at = path.stat().st_size, 0
        while len(header := file.read(16)) >= 8:
            size, kind = int.from_bytes(header[:4]), header[4:8]
            size = int.from_bytes(header[8:]) if size == 1 else size
            if kind == b"ftyp" and at:
                raise _joined(path)
            if at + size > end and kind in (b"moov", b"moof", b"mdat"):
                raise _cut(path)
            if size < 8 or at + size > end:
                return
            at = file.seek(at + size)


def _shows_damage(path: Path, form: str, logged: str) -> bool:
    """Tell whether the time that a file lacks was lost, and is no pause."""
    if form == "mpegts":
        # A failed download leaves zeros, where a sync byte is due every 188 bytes.
        return _holds(path, b"\0" * 400)
    return form == "flac" or any(sign in logged for sign in _SIGNS_OF_DAMAGE)


def _holds(path: Path, pattern: bytes, start: int = 0) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return re.compile(pattern, re.DOTALL).search(data, start) is not None


def _cut(path: Path) -> BadVideo:
    return BadVideo(f"{path}: is cut short. Copy or download it again.")


def _joined(path: Path) -> BadVideo:
    return BadVideo(
        f"{path}: is several files end to end, which can't all be decoded as one. Join "
        "the parts with a video editor, or give each as a file of its own."
    )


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


def decode(
    video: VideoFile,
    container: "InputContainer",
    track: int,
    prepare: Callable[["Packet"], None] = lambda packet: None,
) -> Iterator[Any]:
    """Yield a track's frames. `prepare` is given each packet just before the decoder is."""
    from av import FFmpegError

    is_sound = track == video.sound
    # A glitch in sound or in a broadcast passes. Other pictures stay spoilt to the next key frame.
    is_strict = not is_sound and container.format.name not in UNSIZED_FORMATS
    lost, unseen_parts = video.missing_seconds, deque[int]()
    for packet, begins_part in _shifted(video, container, track):
        if begins_part and video.shifts and not is_sound and packet.pts is not None:
            unseen_parts.append(packet.pts)
        prepare(packet)
        try:
            frames: list[Any] = packet.decode()
        except FFmpegError as error:
            lost += _seconds_in(packet)
            if is_strict or not _is_brief(lost, video.seconds):
                raise _damaged(video.path, error.strerror) from None
            video.tracks_with_damage.add(track)
            continue
        for frame in frames:
            if unseen_parts and (frame.pts or 0) >= unseen_parts[0]:
                unseen_parts.popleft()
            # FFmpeg decodes all parts with one codec, and in Matroska with one part's parameters.
            is_skipped = unseen_parts and (frame.pts or 0) >= unseen_parts[0]
            if is_skipped or (video.shifts and is_strict and frame.is_corrupt):
                raise _joined(video.path)
            yield frame
    if unseen_parts:
        raise _joined(video.path)


def _shifted(
    video: VideoFile, container: "InputContainer", track: int
) -> Iterator[tuple["Packet", bool]]:
    """Yield each packet at its place on the timeline, and whether it is the first of a part."""
    shifts = {shift.packet: shift.seconds for shift in video.shifts if shift.track == track}
    # A recording of a broadcast begins anywhere, and has no picture before its first key frame.
    needs_key = track == video.picture and container.format.name in UNSIZED_FORMATS
    ticks, is_first = 0, True
    for number, packet in enumerate(packets(container, container.streams[track])):
        if number in shifts:
            ticks, is_first = round(shifts[number] / float(packet.time_base)), True
        if is_first and needs_key and packet.size and not packet.is_keyframe:
            continue
        move(packet, ticks)
        yield packet, is_first
        is_first = False


def _seconds_in(packet: "Packet") -> float:
    """Give the time that a spoilt packet stands for. One of MP3 may hold any amount of junk."""
    stream: Any = packet.stream
    if stream.type == "video":
        return 1 / float(stream.guessed_rate or 25)
    by_size = 8 * packet.size / (stream.codec_context.bit_rate or 128_000)
    return max(float(packet.time_base) * (packet.duration or 0), by_size)
