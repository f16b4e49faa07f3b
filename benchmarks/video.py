"""python -m benchmarks.video [VIDEO...]: all of `turnpath features`, against its encoders alone.

Without a file, it renders 20 s of 720p H.264 at 30 frames a second, with AAC sound.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.timing import timed
from data.sample.clips import draw_frames, make_sound, write_clip
from pdc.video.container import examine
from pdc.video.encoders import batch_size, picture_encoder, sound_encoder, window_edges
from pdc.video.frames import square_frames
from pdc.video.settings import FeatureSettings
from pdc.video.sound import sound_windows
from turnpath.api.features import write_features

SETTINGS = FeatureSettings()


def render(path: Path, seconds: int = 20) -> Path:
    """The camera pans over a texture, so that no frame is free to decode."""
    rng = np.random.default_rng(0)
    shapes = draw_frames(rng, "red", 3, "left", side=512, length=1)[0]
    scene = (shapes * rng.uniform(0.6, 1, shapes.shape)).astype(np.uint8).repeat(5, 0).repeat(5, 1)
    frames = (scene[n : n + 720, 2 * n : 2 * n + 1280] for n in range(30 * seconds))
    write_clip(path, frames, make_sound(rng, "music", seconds), rate=30)
    return path


def encoders_alone(paths: Sequence[Path]) -> tuple[float, list[np.ndarray]]:
    """Give the seconds of the loaded encoders on decoded input, and the arrays that they make."""
    picture = picture_encoder(SETTINGS.picture_encoder, SETTINGS.frame_size, SETTINGS.grid)
    sound, calls = sound_encoder(SETTINGS.sound_encoder), []
    for video in map(examine, paths):
        frames = np.stack(list(square_frames(video, SETTINGS.picture_rate, picture.side)))
        size = batch_size(picture)
        calls.append([(picture, frames[at : at + size]) for at in range(0, len(frames), size)])
        edges = window_edges(video.seconds, SETTINGS.sound_rate, sound.sample_rate)
        windows = sound_windows(video, sound.sample_rate, [own[-1] for own in edges])
        calls.append([(sound, *given) for given in zip(windows, edges, strict=True)])
    return timed(lambda: [np.concatenate([f(*given) for f, *given in own]) for own in calls])


def main(paths: Sequence[Path], folder: Path) -> None:
    paths = paths or [render(folder / "pan.mp4")]
    # The first run imports the libraries and downloads the encoders.
    warm_up = Path(__file__).parents[1] / "data/sample/avsd/videos/S0000.webm"
    first, _ = timed(lambda: write_features([warm_up], folder / "first", SETTINGS))
    alone, expected = encoders_alone(paths)
    picture_encoder.cache_clear()
    sound_encoder.cache_clear()
    whole, _ = timed(lambda: write_features(paths, folder / "out", SETTINGS))
    files = (f"out/{stream}/{path.stem}.npy" for path in paths for stream in ("picture", "sound"))
    np.testing.assert_equal([np.load(folder / file) for file in files], expected)
    print(f"The encoders alone: {alone:.2f} s for {sum(map(len, expected[::2]))} frames and sound")
    print(f"All of features, from loading the encoders to the written files: {whole:.2f} s")
    print(f"Ratio: {whole / alone:.2f}")
    print(f"Not counted, a first run on one second, which imports the models' code: {first:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(list(map(Path, sys.argv[1:])), Path(scratch))
