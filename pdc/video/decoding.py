"""Decoding one track onto its file's timeline, past brief damage."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from pdc.video.container import UNSIZED_FORMATS, VideoFile, damaged, is_brief, joined
from pdc.video.timeline import move, packets

if TYPE_CHECKING:
    from av import Packet
    from av.container import InputContainer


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
            if is_strict or not is_brief(lost, video.seconds):
                raise damaged(video.path, error.strerror) from None
            video.tracks_with_damage.add(track)
            continue
        for frame in frames:
            if unseen_parts and (frame.pts or 0) >= unseen_parts[0]:
                unseen_parts.popleft()
            # FFmpeg decodes all parts with one codec, and in Matroska with one part's parameters.
            is_skipped = unseen_parts and (frame.pts or 0) >= unseen_parts[0]
            if is_skipped or (video.shifts and is_strict and frame.is_corrupt):
                raise joined(video.path)
            yield frame
    if unseen_parts:
        raise joined(video.path)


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
