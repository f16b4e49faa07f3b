"""A video's sound as one channel, placed by its time stamps, a window at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, repeat
from typing import TYPE_CHECKING

import numpy as np

from pdc.video.container import VideoFile, opened

if TYPE_CHECKING:
    from av import AudioFrame

# Smaller differences between a time stamp and the samples so far are the container's rounding.
_LEAST_GAP_SECONDS = 0.05


def sound_windows(video: VideoFile, sample_rate: int, sizes: Iterable[int]) -> Iterator[np.ndarray]:
    """Yield successive windows of these numbers of samples. Where there is no sound, it is 0."""
    silence = np.zeros(sample_rate, np.float32)
    pieces, rest = chain(_pieces(video, sample_rate), repeat(silence)), silence[:0]
    for size in sizes:
        held, count = [rest], len(rest)
        while count < size:
            held.append(next(pieces))
            count += len(held[-1])
        window, rest = np.split(np.concatenate(held), [size])
        yield window


def _pieces(video: VideoFile, sample_rate: int) -> Iterator[np.ndarray]:
    """Yield the track's samples, with silence before a late start and in any gap."""
    if video.sound is None:
        return
    position = 0
    with opened(video.path) as container:
        frames = container.decode(container.streams[video.sound])
        for at, samples in _resampled(frames, sample_rate):  # type: ignore[arg-type]
            gap = 0 if at is None else round((at - video.start) * sample_rate) - position
            if abs(gap) < _LEAST_GAP_SECONDS * sample_rate:
                gap = 0
            for start in range(0, gap, sample_rate):
                yield np.zeros(min(gap - start, sample_rate), np.float32)
            kept = samples[max(-gap, 0) :]
            position += max(gap, 0) + len(kept)
            yield kept


def _resampled(
    frames: Iterable["AudioFrame"], sample_rate: int
) -> Iterator[tuple[float | None, np.ndarray]]:
    from av import AudioResampler

    # A track may change its form midway, and a resampler takes one form.
    for _, alike in groupby(frames, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
        resampler = AudioResampler("fltp", rate=sample_rate)
        for frame in chain(alike, [None]):
            for part in resampler.resample(frame):
                # FFmpeg's own mix would make a stereo copy of a mono track 3 dB louder.
                yield part.time, np.nan_to_num(part.to_ndarray()).mean(0)
