"""Video files in the forms that cameras and editors write, and tiny untrained encoders."""

from fractions import Fraction

import av
import numpy as np

from pdc.video.container import examine
from pdc.video.frames import square_frames
from pdc.video.settings import FeatureSettings
from pdc.video.sound import sound_windows

CODECS = {
    ".webm": ("libvpx", "libopus"),
    ".avi": ("mpeg4", "pcm_s16le"),
    ".mp3": (None, "libmp3lame"),
    ".wav": (None, "pcm_s16le"),
    ".aiff": (None, "pcm_s16be"),
    ".aac": (None, "aac"),
    ".flac": (None, "flac"),
    ".ogg": (None, "libopus"),
    ".mpg": ("mpeg2video", "mp2"),
    ".wmv": ("wmv2", "mp2"),
}
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}


def grey(level, height=48, width=64):
    return np.full((height, width, 3), level, np.uint8)


def ramp(seconds, rate=10):
    """Frames by their times. A frame's grey level is 50 times its time."""
    return {n / rate: grey(round(50 * n / rate) % 250) for n in range(round(seconds * rate))}


def tone(seconds, hertz=440, rate=48_000):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def write_video(path, *pictures, sounds=(), display=(), default=0, start=0, **options):
    """Each track is a dict by time: of frames, or of 48 kHz samples [channels, n] or [n].

    `display` is the anticlockwise turn in degrees that a player must make, and whether it must
    then mirror left to right.
    """
    picture_codec, sound_codec = CODECS.get(path.suffix.lower(), ("libx264", "aac"))
    picture_codec, pixels = options.pop("codec", picture_codec), options.pop("pixels", "yuv420p")
    tags, colours = options.pop("tags", {}), options.pop("colours", {})
    path.parent.mkdir(exist_ok=True)
    with av.open(path, "w", options=options) as file:
        file.metadata.update(tags)
        tracks = []
        for number, frames in enumerate(pictures):
            height, width, _ = next(iter(frames.values())).shape
            stream = file.add_stream(picture_codec, 10, width=width, height=height, pix_fmt=pixels)
            stream.disposition = int(number == default)
            for name, value in colours.items():
                setattr(stream.codec_context, name, value)
            if display:
                stream.set_display_rotation(*display)
            tracks.append((stream, [_frame(start + at, frame) for at, frame in frames.items()]))
        for number, pieces in enumerate(sounds):
            frames = [_samples(start + at, samples) for at, samples in pieces.items()]
            stream = file.add_stream(sound_codec, 48_000, layout=frames[0].layout.name)
            stream.disposition = int(number == default)
            tracks.append((stream, frames))
        file.start_encoding()
        for stream, frames in tracks:
            for frame in (*frames, None):
                file.mux(stream.encode(frame))
    return path


def _frame(at, pixels):
    frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
    frame.pts, frame.time_base = round(at * 10), Fraction(1, 10)
    return frame


def _samples(at, samples):
    planes = np.atleast_2d(samples).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(planes, "fltp", _LAYOUTS[len(planes)])
    frame.sample_rate, frame.pts, frame.time_base = 48_000, round(at * 48_000), Fraction(1, 48_000)
    return frame


def levels(path, rate=2):
    return [frame.mean() for frame in square_frames(examine(path), rate, 32)]


def loudness(path, steps):
    """The root mean square of each half second. That of `tone` is 0.35."""
    return [window.std() for window in sound_windows(examine(path), 16_000, [8_000] * steps)]


def write_encoders(folder):
    """Give the settings for a DINOv2 of width 8 and a Whisper of width 16 in `folder`."""
    import torch
    import transformers as hf

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    hf.Dinov2Model(hf.Dinov2Config(**sizes)).save_pretrained(folder / "dino")
    hf.BitImageProcessorPil().save_pretrained(folder / "dino")
    parts = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in parts.items()}
    hf.WhisperModel(hf.WhisperConfig(d_model=16, **sizes)).save_pretrained(folder / "whisper")
    hf.WhisperFeatureExtractor().save_pretrained(folder / "whisper")
    return FeatureSettings(str(folder / "dino"), 2, 56, 2, str(folder / "whisper"), 2)
