"""The frames that a player would show at given times, upright and in RGB."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pdc.video.container import BadVideo, VideoFile, check_frame_size, decode, examine, opened

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.video.reformatter import VideoReformatter

# Matroska rounds time stamps to milliseconds.
_ROUNDING = 0.001
# Transfer functions and primaries, by their numbers in ITU-T H.273. HDR's are PQ and HLG.
_HDR_TRANSFERS, _BT709 = (16, 18), 1


def step_count(seconds: float, rate: float) -> int:
    """Give the number of steps of 1/`rate` seconds whose middle lies in a video, or else one."""
    return max(round(seconds * rate), 1)


def square_frames(video: VideoFile, rate: float, side: int) -> Iterator[np.ndarray]:
    """Yield the frame at the middle of each step, scaled whole to [side, side, 3].

    A file without a picture gives one black frame.
    """
    if video.picture is None:
        return iter([np.zeros((side, side, 3), np.uint8)])
    times = (np.arange(step_count(video.seconds, rate)) + 0.5) / rate
    return _frames_at(video, times, lambda width, height: (side, side), _scaler())


def thumbnails(
    path: Path, count: int = 4, longest_side: int = 320
) -> list[tuple[float, np.ndarray]]:
    """Give evenly spaced frames [height, width, 3] with their times, or none for sound alone."""
    return spaced_frames(examine(path), count, longest_side)


def spaced_frames(video: VideoFile, count: int, side: int) -> list[tuple[float, np.ndarray]]:
    def fitted(width: float, height: float) -> tuple[int, int]:
        scale = min(side / max(width, height), 1)
        return max(round(width * scale), 1), max(round(height * scale), 1)

    if video.picture is None:
        return []
    times = [(number + 0.5) * video.seconds / count for number in range(count)]
    scaler = _scaler()
    return [(t, frame) for t in times for frame in _frames_at(video, np.array([t]), fitted, scaler)]


def _scaler() -> "VideoReformatter":
    """Give a scaler to use for all of a video's frames, as its set-up for HDR takes seconds."""
    from av.video.reformatter import VideoReformatter

    return VideoReformatter()


def _frames_at(
    video: VideoFile,
    times: np.ndarray,
    size: Callable[[float, float], tuple[int, int]],
    scaler: "VideoReformatter",
) -> Iterator[np.ndarray]:
    """Yield a frame for each of the rising `times`. `size` maps a width and height to new ones."""
    with opened(video.path) as container:
        stream: VideoStream = container.streams[video.picture]  # type: ignore[assignment,index]
        stream.codec_context.thread_type = "AUTO"
        decoded = decode(video, container, stream.index)
        # These two formats index their key frames, and give each packet its frame's time stamp.
        if container.format.name.startswith(("mov", "matroska")) and not video.shifts:
            stamps = (video.start + times + _ROUNDING) / float(stream.time_base or 1)
            if len(times) == 1:
                container.seek(int(stamps[0]), stream=stream)
            elif stream.codec_context.name == "h264":
                sparsely = partial(_skip_unless, _shown_stamps(video, stamps))
                decoded = decode(video, container, stream.index, sparsely)
        frames = _timed(decoded, video, float(stream.guessed_rate or 25))
        _, shown = next(frames, (0, None))
        if shown is None:
            raise BadVideo(f"{video.path}: has no frame that can be decoded. Convert it to MP4.")
        following, matrix = next(frames, None), _display_matrix(shown)
        for at in times:
            while following and following[0] <= at + _ROUNDING:
                shown, following = following[1], next(frames, None)
            width, height = size(shown.width * float(stream.sample_aspect_ratio or 1), shown.height)
            yield _as_displayed(_scaled(shown, width, height, scaler), matrix)


def _scaled(frame: "VideoFrame", width: int, height: int, scaler: "VideoReformatter") -> np.ndarray:
    """Give a frame in RGB at this size, tone-mapped if it is HDR."""
    options: dict[str, Any] = {"interpolation": "AREA", "threads": 1}
    if frame.color_trc in _HDR_TRANSFERS:
        options |= {"dst_color_trc": _BT709, "dst_color_primaries": _BT709}
    return scaler.reformat(frame, width, height, "rgb24", **options).to_ndarray()


def _display_matrix(frame: "VideoFrame") -> np.ndarray:
    """Give the 2 x 2 matrix that takes a stored pixel's row vector (x, y) to its displayed one."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    if stored is None:
        return np.eye(2)
    return np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _as_displayed(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Turn and mirror a frame into the nearest of the eight orientations to the matrix's."""
    if np.abs(matrix[::-1]).trace() > np.abs(matrix).trace():
        pixels, matrix = pixels.swapaxes(0, 1), matrix[::-1]
    across, down = np.where(matrix.diagonal() < 0, -1, 1)
    return np.ascontiguousarray(pixels[::down, ::across])


def _shown_stamps(video: VideoFile, moments: np.ndarray) -> set[int]:
    """Give the time stamps of the frames that are on show at these moments, without decoding."""
    with opened(video.path) as container:
        packets = container.demux(container.streams[video.picture])  # type: ignore[index]
        shown = (p.pts for p in packets if p.pts is not None and not p.is_discard)
        stamps = np.sort(np.fromiter(shown, np.int64))
    if not len(stamps):
        return set()
    return set(stamps[np.maximum(np.searchsorted(stamps, moments, "right") - 1, 0)].tolist())


def _skip_unless(wanted: set[int], packet: "Packet") -> None:
    """Decode the wanted frames and those that others refer to. In H.264, that changes no pixel."""
    decoder: Any = packet.stream.codec_context
    decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"


def _timed(
    frames: Iterable["VideoFrame"], video: VideoFile, usual_rate: float
) -> Iterator[tuple[float, "VideoFrame"]]:
    """Yield each frame with its time. One without a time stamp follows at the usual rate."""
    at = -1 / usual_rate
    for frame in frames:
        check_frame_size(video.path, frame.width, frame.height)
        at = at + 1 / usual_rate if frame.time is None else frame.time - video.start
        yield at, frame
