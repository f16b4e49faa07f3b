"""The frames that a player would show at given times, upright and in RGB."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pdc.video.container import BadVideo, VideoFile, check_frame_size, examine, opened

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream

# Matroska rounds time stamps to milliseconds.
_ROUNDING = 0.001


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
    return _frames_at(video, times, lambda width, height: (side, side))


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
    return [(at, frame) for at in times for frame in _frames_at(video, np.array([at]), fitted)]


def _frames_at(
    video: VideoFile, times: np.ndarray, size: Callable[[float, float], tuple[int, int]]
) -> Iterator[np.ndarray]:
    """Yield a frame for each of the rising `times`. `size` maps a width and height to new ones."""
    from av.video.reformatter import VideoReformatter

    scaler = VideoReformatter()
    with opened(video.path) as container:
        stream: VideoStream = container.streams[video.picture]  # type: ignore[assignment,index]
        stream.thread_type = "AUTO"
        decoded = container.decode(stream)
        # These two formats index their key frames, and give each packet its frame's time stamp.
        if container.format.name.startswith(("mov", "matroska")):
            stamps = (video.start + times + _ROUNDING) / float(stream.time_base or 1)
            if len(times) == 1:
                container.seek(int(stamps[0]), stream=stream)
            elif stream.codec_context.name == "h264":
                decoded = _sparsely(container.demux(stream), _shown_stamps(video, stamps))
        frames = _timed(decoded, video, float(stream.guessed_rate or 25))
        _, shown = next(frames, (0, None))
        if shown is None:
            raise BadVideo(f"{video.path}: has no frame that can be decoded. Convert it to MP4.")
        following, turns = next(frames, None), round(shown.rotation / 90)
        for at in times:
            while following and following[0] <= at + _ROUNDING:
                shown, following = following[1], next(frames, None)
            width, height = size(shown.width * float(stream.sample_aspect_ratio or 1), shown.height)
            scaled = scaler.reformat(shown, width, height, "rgb24", interpolation="AREA", threads=1)
            yield np.ascontiguousarray(np.rot90(scaled.to_ndarray(), turns))


def _shown_stamps(video: VideoFile, moments: np.ndarray) -> set[int]:
    """Give the time stamps of the frames that are on show at these moments, without decoding."""
    with opened(video.path) as container:
        packets = container.demux(container.streams[video.picture])  # type: ignore[index]
        shown = (p.pts for p in packets if p.pts is not None and not p.is_discard)
        stamps = np.sort(np.fromiter(shown, np.int64))
    if not len(stamps):
        return set()
    return set(stamps[np.maximum(np.searchsorted(stamps, moments, "right") - 1, 0)].tolist())


def _sparsely(packets: Iterable["Packet"], wanted: set[int]) -> Iterator["VideoFrame"]:
    """Decode the wanted frames and those that others refer to. In H.264, that changes no pixel."""
    for packet in packets:
        decoder: Any = packet.stream.codec_context
        decoder.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
        yield from decoder.decode(packet)


def _timed(
    frames: Iterable["VideoFrame"], video: VideoFile, usual_rate: float
) -> Iterator[tuple[float, "VideoFrame"]]:
    """Yield each frame with its time. One without a time stamp follows at the usual rate."""
    at = -1 / usual_rate
    for frame in frames:
        check_frame_size(video.path, frame.width, frame.height)
        at = at + 1 / usual_rate if frame.time is None else frame.time - video.start
        yield at, frame
