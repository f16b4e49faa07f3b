"""One video's picture and sound streams, a batch of steps at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import numpy as np

from pdc.video.container import VideoFile
from pdc.video.encoders import PictureEncoder, picture_encoder, sound_encoder
from pdc.video.frames import square_frames, step_count
from pdc.video.settings import PICTURE, FeatureSettings
from pdc.video.sound import sound_windows

Item = TypeVar("Item")

# Small batches stay in a CPU's cache.
_BATCH_PIXELS = {"cpu": 8 * 224**2, "cuda": 64 * 224**2}
_WINDOW_SECONDS = 30
# An encoder's first convolution needs some samples to work on.
_SHORTEST_SECONDS = 0.1


def encode_stream(video: VideoFile, stream: str, settings: FeatureSettings) -> Iterator[np.ndarray]:
    """Yield a stream's [steps, width] in parts. A batch never mixes videos, so that a video's
    features don't depend on which others are encoded with it.
    """
    yield from (_picture if stream == PICTURE else _sound)(video, settings)


def _picture(video: VideoFile, settings: FeatureSettings) -> Iterator[np.ndarray]:
    encoder = picture_encoder(settings.picture_encoder, settings.frame_size, settings.grid)
    frames = square_frames(video, settings.picture_rate, encoder.side)
    for batch in _prefetched(iter(lambda: list(islice(frames, batch_size(encoder))), [])):
        yield encoder(np.stack(batch))


def batch_size(encoder: PictureEncoder) -> int:
    return max(_BATCH_PIXELS[encoder.device.type] // encoder.side**2, 1)


def _sound(video: VideoFile, settings: FeatureSettings) -> Iterator[np.ndarray]:
    encoder = sound_encoder(settings.sound_encoder)
    edges = window_edges(video.seconds, settings.sound_rate, encoder.sample_rate)
    windows = sound_windows(video, encoder.sample_rate, [own[-1] for own in edges])
    for own, samples in zip(edges, _prefetched(windows), strict=True):
        yield encoder(samples, own)


def window_edges(seconds: float, rate: float, sample_rate: int) -> list[np.ndarray]:
    """Give for each window the samples at which its steps begin and end, counted from its start.

    The windows are of near equal length, and the last step runs to the video's end.
    """
    steps = step_count(seconds, rate)
    times = np.append(np.arange(steps) / rate, max(seconds, _SHORTEST_SECONDS))
    edges = np.round(times * sample_rate).astype(int)
    # The last step may be half as long again as the others.
    most = int(_WINDOW_SECONDS * rate - 0.5)
    groups = np.array_split(np.arange(steps), -(-steps // most))
    return [edges[group[0] : group[-1] + 2] - edges[group[0]] for group in groups]


def _prefetched(items: Iterator[Item]) -> Iterator[Item]:
    """Decode the next item on a thread of its own, while the caller encodes this one."""
    with ThreadPoolExecutor(1) as thread:
        ahead = thread.submit(lambda: next(items, None))
        while (item := ahead.result()) is not None:
            ahead = thread.submit(lambda: next(items, None))
            yield item
