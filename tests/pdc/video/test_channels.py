"""Mixing a track's channels into one."""

import numpy as np
import pytest

from pdc.video.container import examine
from pdc.video.sound import sound_windows
from tests.video_files import loudness, tone, write_video

NOISE, OTHER = np.random.default_rng(0).normal(0, 0.05, (2, 96_010))
DRIFT = 0.5 * np.exp(-np.arange(96_010) / 10_000)


def mixed(path, *channels):
    video = examine(write_video(path, sounds=[{0: np.stack(channels)}]))
    return next(sound_windows(video, 48_000, [len(channels[0])]))


@pytest.mark.parametrize(
    "channels",
    [
        (NOISE, NOISE),
        (NOISE, OTHER),
        (0 * NOISE, OTHER),
        (NOISE + DRIFT, NOISE - DRIFT),
        (NOISE + 2 * OTHER, NOISE - 2 * OTHER),
        (NOISE, np.r_[NOISE[:-10], -NOISE[-10:]]),
        (NOISE, OTHER, NOISE + OTHER, 0 * NOISE, -NOISE / 2, -OTHER / 2),
    ],
    ids=["mono", "unrelated", "one side", "drift", "wide", "opposed for a moment", "surround"],
)
def test_ordinary_channels_are_averaged(tmp_path, channels):
    np.testing.assert_allclose(
        mixed(tmp_path / "a.wav", *channels), np.mean(channels, 0), atol=1e-4
    )


@pytest.mark.parametrize("gains", [(1, -1), (0.8, -1), (1, -0.6), (1, -1, 0, 0, 0, 0)])
def test_channels_that_would_cancel_give_the_sound_of_channels_in_phase(tmp_path, gains):
    found = mixed(tmp_path / "a.wav", *(gain * NOISE for gain in gains))
    np.testing.assert_allclose(found, np.abs(gains).mean() * NOISE, atol=1e-4)


def test_polarity_may_change_within_a_file(tmp_path):
    channels = np.stack([tone(4.5), tone(4.5) * np.repeat([1, -1, 1], 72_000)])
    path = write_video(tmp_path / "a.m4a", sounds=[{0: channels}])
    assert loudness(path, 9)[1::3] == pytest.approx([0.35] * 3, abs=0.03)
