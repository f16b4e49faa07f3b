"""A file's packets on one timeline, where time stamps restart or jump as in joined recordings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from av import Packet
    from av.container import InputContainer
    from av.format import ContainerFormat
    from av.stream import Stream

# ID3v2 gives its size in four bytes of seven bits. APEv2's header gives it in four of eight.
_TAG = re.compile(
    rb"ID3[\2-\4]\0.(?P<id3>[\0-\x7f]{4})|APETAGEX.{4}(?P<ape>.{4}).{7}[\xa0\xe0]", re.DOTALL
)
# FFmpeg's own thresholds for a discontinuity. A shorter gap is a pause, and keeps its length.
JUMP_SECONDS, _RESTART_SECONDS = 10, 0.1
_AVFMT_TS_DISCONT = 0x200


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
    """Reset a time stamp that MPEG-PS omits, if FFmpeg inferred it from across a jump."""
    shown, decoded = packet.pts or 0, packet.dts
    if decoded is not None and (shown - decoded) * float(packet.time_base) > JUMP_SECONDS:
        packet.pts = decoded + (packet.duration or 0)
    return packet


def _without_tags(found: Iterable["Packet"]) -> Iterator["Packet"]:
    """Drop the tags in the middle of an MP3, whose cover art FFmpeg takes for sound."""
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


class Shift(NamedTuple):
    """From its packet of this number on, a track's time stamps move by `seconds`."""

    track: int
    packet: int
    seconds: float


@dataclass
class _Run:
    """One track's packets in one part: the number of the first, and the times that they span."""

    packet: int
    start: float = inf
    last: float = -inf
    end: float = -inf
    filled: float = 0
    """The sum of their durations."""

    def extend(self, at: float, duration: float) -> None:
        self.start, self.last = min(self.start, at), max(self.last, at)
        self.end, self.filled = max(self.end, at + duration), self.filled + duration


@dataclass
class _Part:
    """A stretch of the file in which the tracks share a clock."""

    runs: dict[int, _Run] = field(default_factory=dict)
    reached: float = -inf


class Timeline:
    """Splits the packets that it is given into parts, and places each part after the one before.

    A part moves as a whole, so its picture and sound stay in step.
    """

    def __init__(self, form: "ContainerFormat") -> None:
        self.parts = [_Part()]
        self.size = 0
        """Of all packets, in bytes."""
        self.may_jump = bool(form.flags & _AVFMT_TS_DISCONT)
        self._format = form.name
        self._counts: Counter[int] = Counter()
        self._part_of: dict[int, _Part] = {}
        self._stamps: dict[int, float] = {}

    def add(self, packet: "Packet") -> float:
        """Take the next packet of a track, and give how many seconds its part has lasted."""
        track, tick = packet.stream.index, float(packet.time_base)
        self._counts[track] += 1
        self.size += packet.size
        shown = packet.dts if packet.pts is None else packet.pts
        part = self._part_of.setdefault(track, self.parts[-1])
        if shown is None and packet.size and self._format == "flac" and track in part.runs:
            # The last frames before a join come as one packet, with no time or duration.
            run = part.runs[track]
            run.extend(run.end, _decoded_seconds(packet))
        if shown is None or packet.is_discard:
            return 0
        if (ticks := self._rising_stamp(packet)) is not None:
            stamp = tick * ticks
            part = self._part_of[track] = self._part_at(track, stamp)
            self._stamps[track], part.reached = stamp, max(part.reached, stamp)
        run = part.runs.setdefault(track, _Run(self._counts[track] - 1))
        run.extend(tick * shown, tick * (packet.duration or 0))
        return run.last - run.start

    def placed(self) -> tuple[list[Shift], float, float, float]:
        """Give the shifts, and with them the first time stamp, the last one, and the end."""
        shifts, ends, first, last = [], dict[int, float](), inf, -inf
        for part in self.parts:
            runs = part.runs.items()
            offset = max((ends[t] - run.start for t, run in runs if t in ends), default=0)
            for track, run in runs:
                shifts += [Shift(track, run.packet, offset)] if part is not self.parts[0] else []
                first, last = min(first, run.start + offset), max(last, run.last + offset)
                ends[track] = run.end + offset
        return shifts, first, last, max(ends.values(), default=-inf)

    def gaps(self) -> float:
        """Give the seconds within the parts that no packet fills, by each part's fullest track."""
        return sum(
            max(min(run.end - run.start - run.filled for run in part.runs.values()), 0)
            for part in self.parts
        )

    def _rising_stamp(self, packet: "Packet") -> int | None:
        """Give a time stamp that follows its track's earlier ones unless a part begins, if any."""
        if self._format.startswith("matroska"):
            # It stores no decoding times, and only a key frame is shown after all before it.
            latest = self._stamps.get(packet.stream.index, -inf) / float(packet.time_base)
            return packet.pts if packet.is_keyframe or (packet.pts or 0) > latest else None
        # MP4's edit lists may overlap.
        return None if self._format.startswith("mov") else packet.dts

    def _part_at(self, track: int, stamp: float) -> _Part:
        own, newest = self._part_of[track], self.parts[-1]
        if track not in self._stamps:
            return own
        step = stamp - self._stamps[track]
        # A gap in one track is no jump while the other goes on.
        breaks = step < -_RESTART_SECONDS or (self.may_jump and stamp > own.reached + JUMP_SECONDS)
        # The tracks come to a join some packets apart.
        if own is not newest and abs(stamp - newest.reached) < (JUMP_SECONDS if breaks else step):
            return newest
        if breaks:
            self.parts.append(_Part())
        return self.parts[-1] if breaks else own


def _decoded_seconds(packet: Any) -> float:
    from av import FFmpegError

    with suppress(FFmpegError):
        return sum(frame.samples / frame.sample_rate for frame in packet.decode())
    return 0
