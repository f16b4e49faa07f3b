"""A video's sound as one channel, placed by its time stamps, a window at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, repeat
from typing import TYPE_CHECKING

import numpy as np

from pdc.video.container import VideoFile, decode, opened

if TYPE_CHECKING:
    from av import AudioFrame

# Smaller differences between a time stamp and the samples so far are the container's rounding.
_LEAST_GAP_SECONDS = 0.05
# Channels cancel if their mean has under this share of the power that unrelated ones would give.
# For two of equal level, that is a correlation below -0.8.
_LEAST_POWER_SHARE = 0.2
# Only this band counts: as a phone starts to record, its channels may drift in opposite directions.
_BAND_HERTZ = (100, 4000)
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
        yield from _mixed(timed, sample_rate)


def _mixed(parts: Iterator[Timed], sample_rate: int) -> Iterator[Timed]:
    """Average the channels of parts [channels, n], after inverting any that would cancel.

    FFmpeg's own mix would make a stereo copy of a mono track 3 dB louder.
    """
    signs, size = None, round(_BLOCK_SECONDS * sample_rate)
    while block := _next_block(parts, size):
        channels = np.concatenate([samples for _, samples in block], 1)
        # Silence, or a short last block, is too little to judge by.
        if len(channels) > 1 and (signs is None or channels.shape[1] >= size):
            covariance = _band_covariance(channels, sample_rate)
            signs = _polarities(covariance) if covariance.max() > _SILENT_POWER else signs
        for at, samples in block:
            yield at, (samples if signs is None else signs * samples).mean(0)


def _next_block(parts: Iterator[Timed], size: int) -> list[Timed]:
    block = []
    while size > 0 and (part := next(parts, None)):
        block.append(part)
        size -= part[1].shape[1]
    return block


def _band_covariance(channels: np.ndarray, sample_rate: int) -> np.ndarray:
    low, high = (hertz * channels.shape[1] // sample_rate for hertz in _BAND_HERTZ)
    spectra = np.fft.rfft(channels.astype(float), norm="forward")[:, low + 1 : high]
    return 2 * (spectra @ spectra.conj().T).real


def _polarities(covariance: np.ndarray) -> np.ndarray:
    """Give [channels, 1]: -1 for each channel that cancels the first loud one, and else 1."""
    signs, powers = np.ones((len(covariance), 1), np.float32), covariance.diagonal()
    if covariance.sum() < _LEAST_POWER_SHARE * powers.sum():
        signs[covariance[np.argmax(powers > powers.max() / 2)] < 0] = -1
    return signs
