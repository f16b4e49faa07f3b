"""With the default models from Hugging Face."""

import re

import numpy as np
import pytest

from data.sample.clips import draw_frames, make_sound, write_clip
from pdc.video.container import examine
from pdc.video.description import Description, describe, transcribe_video, whole_sentences
from pdc.video.settings import DescriptionSettings
from tests.video_files import write_video

SETTINGS = DescriptionSettings()


def test_a_silent_clip_is_seen_and_no_speech_is_heard(tmp_path):
    frames = draw_frames(np.random.default_rng(0), "red", 1, "left", side=128, length=2)
    write_clip(tmp_path / "a.mp4", frames, np.zeros(16_000, np.float32), rate=2)
    described = describe(examine(tmp_path / "a.mp4"), SETTINGS)
    assert re.search(r"\bred\b", described.seen)
    assert (described.heard, described.caption) == ("", described.seen)


@pytest.mark.parametrize("kind", ["traffic", "music"])
def test_noise_is_no_speech(tmp_path, kind):
    samples = make_sound(np.random.default_rng(0), kind, 5).repeat(3)
    video = examine(write_video(tmp_path / "a.wav", sounds=[{0: samples}]))
    assert describe(video, SETTINGS) == Description("", "")


def test_real_speech_is_heard(avsd):
    video = examine(avsd.with_name("videos") / "nasa_13013.mp4")
    assert "space telescope" in transcribe_video(video, SETTINGS.speech_model).lower()


def test_a_caption_has_whole_sentences_and_then_the_speech():
    assert whole_sentences(" A man\nis 1.8 m tall. He sits. He") == "A man is 1.8 m tall. He sits."
    assert whole_sentences("A man is 1.8 m") == "A man is 1.8 m"
    assert Description("A man sits.", "Hello.").caption == "A man sits. Someone says: Hello."
