"""Pretrained encoders that turn a video's frames and sound into one vector for each step."""

import inspect
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, gelu

from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.hugging_face import MODEL_OPTIONS, loading
from pdc.video.container import VideoFile
from pdc.video.frames import square_frames, step_count
from pdc.video.settings import FeatureSettings
from pdc.video.sound import sound_windows

Item = TypeVar("Item")

# Small batches stay in a CPU's cache.
_BATCH_PIXELS = {"cpu": 8 * 224**2, "cuda": 64 * 224**2}
_WINDOW_SECONDS = 30
# An encoder's first convolution needs some samples to work on.
_SHORTEST_SECONDS = 0.1


class PictureEncoder:
    """A vision Transformer such as DINOv2 or CLIP's, or a convolutional network."""

    def __init__(self, name: str, frame_size: int, grid: int) -> None:
        from transformers import AutoModel, ImageProcessingMixin

        self.device, self.grid = choose_device(), grid
        with loading(name, "The picture encoder", "an image encoder"):
            model = AutoModel.from_pretrained(name, **MODEL_OPTIONS)
            self.network = getattr(model, "vision_model", model).eval().to(self.device)
            processor, _ = ImageProcessingMixin.get_image_processor_dict(name)
            arguments = inspect.signature(self.network.forward).parameters
            if "pixel_values" not in arguments or not processor.get("image_mean"):
                raise ValueError("it is no image encoder with an image_mean")
            self.mean, self.std = (
                torch.tensor(processor[key], device=self.device).view(-1, 1, 1)
                for key in ("image_mean", "image_std")
            )
            self.options = dict.fromkeys(arguments.keys() & {"interpolate_pos_encoding"}, True)
        # Pixels past the last whole patch would go unseen.
        patch = getattr(self.network.config, "patch_size", 1)
        self.patches = max(round(frame_size / patch), 1)
        self.side = self.patches * patch

    @torch.inference_mode()
    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Map RGB bytes [N, side, side, 3] to [N, (1 + grid²) d]: the whole, and then each cell.

        The whole frame's vector says little of where things are, and so of which way they move.
        """
        pixels = torch.from_numpy(frames).to(self.device).permute(0, 3, 1, 2) / 255
        states = self.network((pixels - self.mean) / self.std, **self.options).last_hidden_state
        if states.dim() == 4:
            whole, places = states.mean((2, 3)), states
        else:
            # Class and register tokens come first. Swin's later layers merge patches.
            rows = min(self.patches, int(states.size(1) ** 0.5))
            places = states[:, -(rows**2) :].transpose(1, 2).unflatten(2, (rows, rows))
            whole = states[:, 0] if states.size(1) > rows**2 else states.mean(1)
        cells = [adaptive_avg_pool2d(places, self.grid).permute(0, 2, 3, 1)] if self.grid else []
        return torch.cat([whole, *(cell.flatten(1) for cell in cells)], 1).cpu().numpy()


class SoundEncoder:
    """Whisper's encoder, or a model of the wav2vec 2.0 family."""

    def __init__(self, name: str) -> None:
        from transformers import AutoFeatureExtractor, AutoModel

        self.device = choose_device()
        with loading(name, "The sound encoder", "a Whisper or wav2vec 2.0 model"):
            model = AutoModel.from_pretrained(name, **MODEL_OPTIONS)
            self.is_whisper = model.config.model_type == "whisper"
            if not self.is_whisper and not hasattr(model.config, "conv_stride"):
                raise ValueError(f"it is of the type {model.config.model_type}")
            self.extractor = AutoFeatureExtractor.from_pretrained(name)
        self.network = (model.encoder if self.is_whisper else model).eval().to(self.device)
        self.sample_rate: int = self.extractor.sampling_rate

    @torch.inference_mode()
    def __call__(self, samples: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """Map up to 30 s of samples to [steps, d], the mean state between each two `edges`."""
        given = self.extractor(
            samples, sampling_rate=self.sample_rate, padding="longest", return_tensors="pt"
        )
        inputs = given[self.extractor.model_input_names[0]].to(self.device)
        if self.is_whisper:
            states = unpadded_whisper(self.network, inputs)[0]
        else:
            states = self.network(inputs).last_hidden_state[0]
        bounds = pairwise(edges * len(states) // len(samples))
        means = [states[first : max(last, first + 1)].mean(0) for first, last in bounds]
        return torch.stack(means).cpu().numpy()


def unpadded_whisper(encoder: Any, spectrogram: Tensor) -> Tensor:
    """Run Whisper's encoder on [B, mels, frames] of any length up to the 30 s that it demands."""
    states = gelu(encoder.conv2(gelu(encoder.conv1(spectrogram)))).transpose(1, 2)
    states = states + encoder.embed_positions.weight[: states.size(1)]
    for layer in encoder.layers:
        states = layer(states, None)
    return encoder.layer_norm(states)


picture_encoder = lru_cache(maxsize=1)(PictureEncoder)
sound_encoder = lru_cache(maxsize=1)(SoundEncoder)


def encode_picture(video: VideoFile, settings: FeatureSettings) -> Iterator[np.ndarray]:
    """Yield [steps, width] in batches, which never mix videos, so that none affects another."""
    encoder = picture_encoder(settings.picture_encoder, settings.frame_size, settings.grid)
    frames = square_frames(video, settings.picture_rate, encoder.side)
    for batch in _prefetched(iter(lambda: list(islice(frames, batch_size(encoder))), [])):
        yield encoder(np.stack(batch))


def batch_size(encoder: PictureEncoder) -> int:
    return max(_BATCH_PIXELS[encoder.device.type] // encoder.side**2, 1)


def encode_sound(video: VideoFile, settings: FeatureSettings) -> Iterator[np.ndarray]:
    """Yield [steps, width], a window at a time."""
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
