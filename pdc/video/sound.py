"""A video's sound as one channel, placed by its time stamps, a window at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, repeat
from typing import TYPE_CHECKING

import numpy as np

from pdc.video.container import VideoFile, opened
from pdc.video.decoding import decode

if TYPE_CHECKING:
    from av import AudioFrame

# Smaller differences between a time stamp and the samples so far are the container's rounding.
_LEAST_GAP_SECONDS = 0.05
# Channels cancel if their mean has under this share of the power that unrelated ones would give.
# For two of equal level, that is a correlation below -0.8.
_LEAST_POWER_SHARE = 0.2
# Polarity is judged over blocks of this length, and not where it is 60 dB below full scale.
_BLOCK_SECONDS, _SILENT_POWER = 0.5, 1e-6

Timed = tuple[float | None, np.ndarray]
"""Samples, with the time stamp of the first."""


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
        for at, samples in _mono(decode(video, container, video.sound), sample_rate):
            gap = 0 if at is None else round((at - video.start) * sample_rate) - position
            if abs(gap) < _LEAST_GAP_SECONDS * sample_rate:
                gap = 0
            for start in range(0, gap, sample_rate):
                yield np.zeros(min(gap - start, sample_rate), np.float32)
            kept = samples[max(-gap, 0) :]
            position += max(gap, 0) + len(kept)
            yield kept


def _mono(frames: Iterable["AudioFrame"], sample_rate: int) -> Iterator[Timed]:
    from av import AudioResampler

    # A track may change its form midway, and a resampler takes one form.
    for _, alike in groupby(frames, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
        resampler = AudioResampler("fltp", rate=sample_rate)
        parts = (part for frame in chain(alike, [None]) for part in resampler.resample(frame))
        timed = ((part.time, np.nan_to_num(part.to_ndarray())) for part in parts)
        yield from _mixed(timed, round(_BLOCK_SECONDS * sample_rate))


def _mixed(parts: Iterator[Timed], block_size: int) -> Iterator[Timed]:
    """Average the channels of parts [channels, n], after inverting any that would cancel.

    FFmpeg's own mix would make a stereo copy of a mono track 3 dB louder.
    """
    signs = None
    while block := _next_block(parts, block_size):
        channels = np.concatenate([samples for _, samples in block], 1).astype(float)
        is_silent = np.square(channels).mean(1).max() < _SILENT_POWER
        # Silence, or a short last block, is too little to judge by.
        if not is_silent and (signs is None or channels.shape[1] >= block_size):
            signs = _polarities(channels)
        for at, samples in block:
            yield at, (samples if signs is None else signs * samples).mean(0)


def _next_block(parts: Iterator[Timed], size: int) -> list[Timed]:
    block = []
    while size > 0 and (part := next(parts, None)):
        block.append(part)
        size -= part[1].shape[1]
    return block


def _polarities(channels: np.ndarray) -> np.ndarray:
    """Give [channels, 1]: -1 for each channel that cancels the first loud one, and else 1."""
    signs = np.ones((len(channels), 1), np.float32)
    products = channels @ channels.T / channels.shape[1]
    powers = products.diagonal()
    if products.sum() < _LEAST_POWER_SHARE * powers.sum():
        signs[products[np.argmax(powers > powers.max() / 2)] < 0] = -1
    return signs
