import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest

from dialogcore.errors import TurnpathError
from pdc.video.container import BadVideo, examine
from pdc.video.files import videos_by_id
from pdc.video.frames import square_frames, thumbnails
from pdc.video.sound import sound_windows
from tests.video_files import grey, levels, loudness, ramp, tone, write_video


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a{suffix}", {}) for suffix in (".mp4", ".MOV", ".webm", ".mkv", ".avi")),
        ("late start.ts", {"start": 100}),
        ("fragments.mp4", {"movflags": "frag_keyframe+empty_moov+delay_moov"}),
        ("live recording.webm", {"live": "1"}),
        ("10 bits.mov", {"codec": "libx265", "pixels": "yuv420p10le"}),
    ],
)
def test_each_container_gives_the_frames_and_sound_of_each_moment(tmp_path, name, options):
    samples = np.concatenate([np.zeros(48_000), tone(1)])
    path = write_video(tmp_path / name, ramp(2), sounds=[{0: samples}], **options)
    assert levels(path) == pytest.approx([10, 35, 60, 85], abs=3)
    assert loudness(path, 4) == pytest.approx([0, 0, 0.35, 0.35], abs=0.08)
    assert [(round(at), f.shape, round(f.mean() / 25)) for at, f in thumbnails(path, 1, 32)] == [
        (1, (24, 32, 3), 2)
    ]


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_a_variable_frame_rate_is_sampled_by_time(tmp_path, suffix):
    frames = {0: grey(0), 0.1: grey(20), 0.2: grey(40), 2: grey(200), 2.8: grey(90), 2.9: grey(90)}
    path = write_video(tmp_path / f"a{suffix}", frames)
    assert levels(path) == pytest.approx([40, 40, 40, 40, 200, 200], abs=3)


def test_skipping_frames_changes_no_pixel(tmp_path):
    texture = (
        np.random.default_rng(0).integers(0, 255, (8, 20, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    )
    path = write_video(tmp_path / "a.mp4", {n / 10: texture[:, n : n + 64] for n in range(60)})
    with av.open(path) as file:
        every = list(file.decode(video=0))
    assert av.video.frame.PictureType.B in {frame.pict_type for frame in every}
    plain = [frame.to_ndarray(format="rgb24", interpolation="AREA") for frame in every[2::5]]
    np.testing.assert_equal(list(square_frames(examine(path), 2, 64)), plain)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_each_display_matrix_gives_the_upright_frames(tmp_path, turns, mirrored):
    upright = grey(0, 64, 48)
    upright[:32, :16] = 200
    stored = np.ascontiguousarray(np.rot90(upright[:, ::-1] if mirrored else upright, -turns))
    path = write_video(tmp_path / "a.mov", {0: stored}, display=(90 * turns, mirrored))
    ((_, frame),) = thumbnails(path, 1)
    assert np.abs(frame - upright.astype(int)).mean() < 2
    (square,) = square_frames(examine(path), 2, 48)
    assert square[:24, :16].mean() > 190 and square[24:].mean() < 5


@pytest.mark.parametrize(("transfer", "white"), [(16, 148), (18, 191)], ids=["PQ", "HLG"])
def test_hdr_is_tone_mapped(tmp_path, transfer, white):
    """ITU-R BT.2408 puts the white of paper at 58% of PQ's range, and at 75% of HLG's."""
    colours = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9}
    frames = {0: grey(0), 0.5: grey(white), 0.9: grey(white)}
    assert levels(write_video(tmp_path / "a.mkv", frames, colours=colours)) == pytest.approx(
        [0, 255], abs=8
    )


def test_a_title_that_is_not_utf8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "a.avi", ramp(1), tags={"title": "Caf? trip"})
    path.write_bytes(path.read_bytes().replace(b"Caf? trip", "Café trip".encode("latin-1")))
    assert b"Caf\xe9" in path.read_bytes()
    assert levels(path) == pytest.approx([10, 35], abs=3)


def test_a_missing_track_is_black_or_silent(tmp_path):
    assert loudness(write_video(tmp_path / "mute.mp4", ramp(1)), 2) == [0, 0]
    for name in ("a.wav", "a.mp3", "a.m4a"):
        path = write_video(tmp_path / name, sounds=[{0: tone(1)}])
        assert (levels(path), thumbnails(path)) == ([0], [])
        assert loudness(path, 2) == pytest.approx([0.35, 0.35], abs=0.03)


def test_cover_art_is_no_picture(tmp_path):
    with av.open(tmp_path / "song.mp3", "w") as file:
        sound = file.add_stream("libmp3lame", 16_000, layout="mono")
        art = file.add_stream("png", width=64, height=48, pix_fmt="rgb24")
        art.disposition = av.stream.Disposition.attached_pic
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 16_000), np.float32), "fltp", "mono")
        samples.sample_rate = 16_000
        file.mux([*art.encode(av.VideoFrame.from_ndarray(grey(9))), *sound.encode(samples)])
    video = examine(tmp_path / "song.mp3")
    assert (video.picture, video.sound, video.other_tracks) == (None, 0, 0)


def test_of_several_tracks_the_default_ones_are_read(tmp_path):
    pictures = [{n / 10: grey(level) for n in range(5)} for level in (30, 200)]
    sounds = [{0: 0 * tone(0.5)}, {0: np.stack([tone(0.5)] * 2)}]
    path = write_video(tmp_path / "a.mkv", *pictures, sounds=sounds, default=1)
    assert examine(path).other_tracks == 2
    assert levels(path) == pytest.approx([200], abs=3)
    assert loudness(path, 1) == pytest.approx([0.35], abs=0.03)


def test_sound_that_starts_late_keeps_its_place(tmp_path):
    path = write_video(tmp_path / "a.mkv", ramp(2), sounds=[{1: tone(0.5)}])
    assert loudness(path, 4) == pytest.approx([0, 0, 0.35, 0], abs=0.05)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mov", {}), ("a.webm", {})],
)
def test_a_cut_file_is_named_wherever_it_ends(tmp_path, name, options):
    whole = write_video(tmp_path / name, ramp(1), sounds=[{0: tone(1)}], **options).read_bytes()
    for twentieths in range(20):
        (tmp_path / name).write_bytes(whole[: len(whole) * twentieths // 20])
        with pytest.raises(BadVideo, match=f"{name}: .*cut short"):
            examine(tmp_path / name)


def test_other_files_are_no_videos(tmp_path):
    write_video(tmp_path / "a.mp4", ramp(1))
    texts = {"notes.txt": "Some notes.\n" * 500, "list.mp4": "ffconcat version 1.0\nfile a.mp4\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    av.VideoFrame.from_ndarray(grey(9)).save(tmp_path / "photo.png")
    for name in (*texts, "photo.png"):
        with pytest.raises(BadVideo, match=f"{name}: is no video"):
            examine(tmp_path / name)


def test_limits_on_length_and_frame_size(tmp_path):
    assert examine(write_video(tmp_path / "a.mkv", {0: grey(0), 7199: grey(0)})).seconds > 7199
    with pytest.raises(BadVideo, match="limit of 2 hours"):
        examine(write_video(tmp_path / "a.mkv", {0: grey(0), 7300: grey(0)}))
    with pytest.raises(BadVideo, match="8200 x 16, past the limit of 8192"):
        examine(write_video(tmp_path / "a.mp4", {0: grey(0, 16, 8200)}))


def test_memory_does_not_grow_with_length(tmp_path):
    def peak(seconds):
        frames, sound = {0: grey(0), seconds: grey(9)}, {seconds: tone(0.1)}
        video = examine(write_video(tmp_path / "a.mkv", frames, sounds=[sound]))
        tracemalloc.start()
        steps = sum(1 for _ in square_frames(video, 2, 64))
        steps += sum(1 for _ in sound_windows(video, 16_000, [160_000] * (seconds // 10)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert steps == seconds * 2 + seconds // 10
        return most

    assert peak(600) < 1.2 * peak(30)


def test_videos_are_found_by_their_stems(tmp_path, monkeypatch):
    for name in ("a.MP4", "10:30 v1.2.mov", "day/b.webm", "._a.MP4", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert videos_by_id([tmp_path, tmp_path / "a.MP4"]).keys() == {"a", "b", "10:30 v1.2"}
    (tmp_path / "b.mp4").touch()
    with pytest.raises(TurnpathError, match="would both be the video 'b'"):
        videos_by_id([tmp_path])
    write_video(tmp_path / "10:30 v1.2.mov", ramp(1))
    monkeypatch.chdir(tmp_path)
    assert examine(Path("10:30 v1.2.mov")).seconds == pytest.approx(1)
