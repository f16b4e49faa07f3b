"""Decoding one track onto its file's timeline, past brief damage."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from pdc.video.container import UNSIZED_FORMATS, VideoFile, damaged
from pdc.video.packets import move, packets

if TYPE_CHECKING:
    from av import Packet
    from av.container import InputContainer

# A join or a glitch in reception spoils a few packets. More than this is a damaged file.
_MOST_LOST_SECONDS, _MOST_LOST_SHARE = 0.2, 0.005


def decode(
    video: VideoFile,
    container: "InputContainer",
    track: int,
    prepare: Callable[["Packet"], None] = lambda packet: None,
) -> Iterator[Any]:
    """Yield a track's frames. `prepare` is given each packet just before the decoder is."""
    from av import FFmpegError

    stream = container.streams[track]
    is_sound, lost, decoded = stream.type == "audio", 0.0, False
    may_be_joined = is_sound or container.format.name in UNSIZED_FORMATS
    most = _MOST_LOST_SECONDS + _MOST_LOST_SHARE * video.seconds if may_be_joined else 0
    for packet in _shifted(video, container, track):
        prepare(packet)
        try:
            frames = packet.decode()
        except FFmpegError as error:
            # A recording of a stream begins anywhere, and has no picture before a key frame.
            if may_be_joined and not is_sound and not decoded:
                continue
            lost += _seconds_in(packet)
            if lost >= most:
                raise damaged(video.path, error.strerror) from None
            video.tracks_with_damage.add(track)
            continue
        decoded = decoded or bool(frames)
        yield from frames


def _shifted(video: VideoFile, container: "InputContainer", track: int) -> Iterator["Packet"]:
    stream = container.streams[track]
    shifts = {shift.packet: shift.seconds for shift in video.shifts if shift.track == track}
    ticks = 0
    for number, packet in enumerate(packets(container, stream)):
        if number in shifts:
            ticks = round(shifts[number] / float(packet.time_base))
        move(packet, ticks)
        yield packet


def _seconds_in(packet: "Packet") -> float:
    """Give the time that a spoilt packet stands for. One of MP3 may hold any amount of junk."""
    stream: Any = packet.stream
    if stream.type == "video":
        return 1 / float(stream.guessed_rate or 25)
    by_size = 8 * packet.size / (stream.codec_context.bit_rate or 128_000)
    return max(float(packet.time_base) * (packet.duration or 0), by_size)
