"""A file's packets, mended where FFmpeg misreads the place at which two parts are joined."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from pdc.video.timeline import JUMP_SECONDS

if TYPE_CHECKING:
    from av import Packet
    from av.container import InputContainer
    from av.stream import Stream

# ID3v2 gives its size in four bytes of seven bits. APEv2's header gives it in four of eight.
_TAG = re.compile(
    rb"ID3[\2-\4]\0.(?P<id3>[\0-\x7f]{4})|APETAGEX.{4}(?P<ape>.{4}).{7}[\xa0\xe0]", re.DOTALL
)


def packets(container: "InputContainer", *streams: "Stream") -> Iterator["Packet"]:
    """Yield the packets of these streams, or of all, and then the empty ones that flush them."""
    found = container.demux(*streams)
    if container.format.name == "mp3":
        return _without_tags(found)
    return map(_before_any_jump, found) if container.format.name == "mpeg" else found


def move(packet: "Packet", ticks: int) -> None:
    if packet.pts is not None:
        packet.pts += ticks
    if packet.dts is not None:
        packet.dts += ticks


def _before_any_jump(packet: "Packet") -> "Packet":
    """FFmpeg infers the times that MPEG-PS omits from later packets, even across a jump."""
    shown, decoded = packet.pts or 0, packet.dts
    if decoded is not None and (shown - decoded) * float(packet.time_base) > JUMP_SECONDS:
        packet.pts = decoded + (packet.duration or 0)
    return packet


def _without_tags(found: Iterable["Packet"]) -> Iterator["Packet"]:
    """FFmpeg takes a tag in the middle for sound, and a tag's cover art for seconds of it."""
    rest_of_tag = dropped = 0
    for packet in found:
        if packet.stream.type == "audio" and packet.size:
            for tag in _TAG.finditer(bytes(packet), rest_of_tag):
                rest_of_tag = max(rest_of_tag, tag.start() + _length(tag))
            if rest_of_tag:
                rest_of_tag = max(rest_of_tag - packet.size, 0)
                dropped += packet.duration or 0
                continue
            move(packet, -dropped)
        yield packet


def _length(tag: re.Match[bytes]) -> int:
    if tag["ape"]:
        return 32 + int.from_bytes(tag["ape"], "little")
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(tag["id3"])))
