"""Rendering short video files of moving shapes, with a synthetic sound."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np

COLOURS = {
    "red": (220, 30, 30),
    "blue": (30, 60, 220),
    "green": (30, 190, 50),
    "white": (245, 245, 245),
    "black": (10, 10, 10),
}
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
SOUNDS = ("music", "traffic", "footsteps", "whistling")
SAMPLE_RATE = 16_000
_CODECS = {
    ".webm": ("libvpx-vp9", {}, "libopus"),
    ".mp4": ("libx264", {"preset": "veryfast"}, "aac"),
}


def draw_frames(
    rng: np.random.Generator,
    colour: str,
    count: int,
    direction: str,
    side: int,
    length: int,
    size: float = 1,
) -> np.ndarray:
    """Give [length, side, side, 3]: `count` discs or squares that cross a grey ground.

    Played backwards, a clip is as likely a clip of the opposite direction, so that only the order
    of its frames tells the two apart.
    """
    along = np.array(DIRECTIONS[direction])
    across, axis = np.abs(along[::-1]), (np.arange(side) + 0.5) / side - 0.5
    places = np.stack(np.meshgrid(axis, axis), -1)
    frames = np.full((length, side, side, 3), rng.integers(100, 160), np.uint8)
    paint = np.clip(np.array(COLOURS[colour]) + rng.integers(-20, 21, 3), 0, 255)
    radius, reach, norm = rng.uniform(0.08, 0.12), rng.uniform(0.22, 0.32), rng.choice([2, np.inf])
    for lane in rng.choice([-0.32, 0, 0.32], count, replace=False):
        middle = across * (lane + rng.uniform(-0.03, 0.03)) + along * rng.uniform(-0.06, 0.06)
        for frame, shift in zip(frames, np.linspace(-reach, reach, length), strict=True):
            frame[np.linalg.norm(places - middle - along * shift, norm, -1) < size * radius] = paint
    return frames


def make_sound(rng: np.random.Generator, kind: str, seconds: float) -> np.ndarray:
    """Give one of SOUNDS, with a random pitch, pace and loudness."""
    time = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    beat, noise = time * rng.uniform(2, 4) + rng.random(), rng.normal(size=len(time))
    match kind:
        case "music":
            notes = 220 * 2 ** (rng.integers(0, 13, int(beat[-1]) + 1) / 12)
            wave = sum(
                np.sin(2 * np.pi * notes[beat.astype(int)] * n * time) / n for n in (1, 2, 3)
            )
        case "traffic":
            wave = np.convolve(noise, np.hanning(rng.integers(20, 80)), "same")
        case "footsteps":
            wave = noise * np.exp(-(beat % 1) * rng.uniform(15, 30))
        case _:
            pitch = rng.uniform(1200, 2200) + 300 * np.sin(2 * np.pi * beat)
            wave = np.sin(2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE)
    return (wave / np.abs(wave).max() * rng.uniform(0.2, 0.8)).astype(np.float32)


def write_clip(path: Path, frames: Iterable[np.ndarray], samples: np.ndarray, rate: int) -> None:
    """Write a WebM or MP4 file with `rate` frames a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    picture_codec, options, sound_codec = _CODECS[path.suffix]
    with av.open(path, "w", options={"fflags": "+bitexact"}) as file:
        picture = file.add_stream(picture_codec, rate, options=options)
        sound = file.add_stream(sound_codec, SAMPLE_RATE, layout="mono", bit_rate=12_000)
        for number, frame in enumerate(frames):
            if not number:
                picture.codec_context.height, picture.codec_context.width, _ = frame.shape
            file.mux(picture.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        whole = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        whole.sample_rate, whole.pts = SAMPLE_RATE, 0
        file.mux([*sound.encode(whole), *sound.encode(), *picture.encode()])
