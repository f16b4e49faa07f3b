"""Files whose parts were put end to end, as `cat` and recorders do, and files with damage."""

import numpy as np
import pytest

from pdc.video.container import BadVideo, examine
from pdc.video.frames import thumbnails
from pdc.video.sound import sound_windows
from tests.video_files import grey, levels, loudness, ramp, tone, write_video


def part(path, level, sound=None, seconds=2, **options):
    """Give the bytes of a video of one grey level, or of sound alone."""
    pictures = [{n / 10: grey(level) for n in range(10 * seconds)}] if level else []
    return write_video(path, *pictures, sounds=[sound] if sound else [], **options).read_bytes()


@pytest.mark.parametrize(
    ("suffix", "starts"),
    [
        *((suffix, (0, 0, 0)) for suffix in (".ts", ".mpg", ".avi")),
        *((suffix, (0, 0)) for suffix in (".mkv", ".webm")),
        (".ts", (500, 20, 490)),
        (".ts", (0, 60, 30_000)),
        (".ts", (0, 1, 2)),
        (".mpg", (0, 9_000, 0)),
    ],
)
def test_parts_follow_each_other_whatever_their_time_stamps(tmp_path, suffix, starts):
    path, quiet = tmp_path / f"a{suffix}", 0 * tone(1)
    sounds = [np.r_[tone(1), quiet], np.r_[quiet, tone(1)], tone(2) / 2]
    count, greys = len(starts), [40, 120, 200][: len(starts)]
    parts = zip(greys, sounds, starts, strict=False)
    path.write_bytes(b"".join(part(path, level, {0: own}, start=at) for level, own, at in parts))
    assert examine(path).seconds == pytest.approx(2 * count, abs=0.2)
    assert levels(path) == pytest.approx(np.repeat(greys, 4), abs=3)
    assert [frame.mean() for _, frame in thumbnails(path, count)] == pytest.approx(greys, abs=3)
    heard = [0.35, 0, 0, 0.35, 0.18, 0.18][: 2 * count]
    assert loudness(path, 4 * count)[1::2] == pytest.approx(heard, abs=0.03)


@pytest.mark.parametrize("second_start", [0, 300])
def test_each_parts_sound_stays_with_its_picture(tmp_path, second_start):
    path = tmp_path / "a.ts"
    first = part(path, 40, {0: tone(0.5)})
    path.write_bytes(first + part(path, 200, {1: tone(1)}, start=second_start))
    assert levels(path) == pytest.approx([40] * 4 + [200] * 4, abs=3)
    assert loudness(path, 8) == pytest.approx([0.35, 0, 0, 0, 0, 0, 0.35, 0.35], abs=0.08)


def test_a_part_may_be_mute_or_number_its_tracks_differently(tmp_path):
    path, sound = tmp_path / "a.ts", {0: tone(2)}
    other = part(path, 200, sound, mpegts_start_pid="600")
    parts = other, part(path, 40, sound), part(path, 120), part(path, 40, sound)
    path.write_bytes(b"".join(parts))
    assert levels(path) == pytest.approx(np.repeat([200, 40, 120, 40], 4), abs=3)
    assert loudness(path, 16)[1::4] == pytest.approx([0.35, 0.35, 0, 0.35], abs=0.03)


def test_a_pause_in_one_track_is_no_jump(tmp_path):
    slides = {0: grey(40), 0.1: grey(40), 12: grey(200), 12.9: grey(200)}
    sound = {n / 2: tone(0.5) for n in range(26)}
    path = write_video(tmp_path / "a.ts", slides, sounds=[sound], max_interleave_delta="0")
    assert levels(path, 1) == pytest.approx([40] * 12 + [200], abs=3)


def test_the_limit_on_length_is_of_all_parts(tmp_path):
    path = write_video(tmp_path / "a.webm", {0: grey(0), 4000: grey(0)})
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(BadVideo, match="limit of 2 hours"):
        examine(path)


def test_a_recording_may_begin_and_be_joined_between_key_frames(tmp_path):
    path = tmp_path / "a.ts"
    first, second = (part(path, level, {0: tone(2)}) for level in (40, 200))
    middle = len(first) // 188 // 2 * 188
    path.write_bytes(first[middle:] + first[: middle + 77] + second)
    assert levels(path)[-4:] == pytest.approx([200] * 4, abs=3)


def id3(size):
    """A tag with cover art, some of whose bytes look like the headers of MP3 frames."""
    length = bytes(size >> shift & 127 for shift in (21, 14, 7, 0))
    return b"ID3\3\0\0" + length + np.random.default_rng(0).bytes(size)


def ape(size):
    fields = b"APETAGEX" + (2000).to_bytes(4, "little") + (size + 32).to_bytes(4, "little")
    header, footer = (fields + b"\1\0\0\0\0\0\0" + flag + bytes(8) for flag in (b"\xa0", b"\x80"))
    return header + np.random.default_rng(0).bytes(size) + footer


@pytest.mark.parametrize(
    ("suffix", "between"),
    [
        *((suffix, b"") for suffix in (".mp3", ".aac", ".ogg", ".flac")),
        (".mp3", b"TAG" + bytes(125)),
        (".mp3", id3(300_000)),
        (".mp3", ape(100_000) + b"TAG" + bytes(125)),
        (".aac", id3(300_000)),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_tags_between_parts_of_sound_take_no_time(tmp_path, suffix, between):
    path = tmp_path / f"a{suffix}"
    path.write_bytes(part(path, 0, {0: tone(2)}) + between + part(path, 0, {0: tone(2) / 2}))
    video = examine(path)
    assert video.seconds == pytest.approx(4, abs=0.15)
    found = [window.std() for window in sound_windows(video, 16_000, [8_000] * 8)]
    assert found == pytest.approx([0.35] * 4 + [0.18] * 4, abs=0.04)
    assert not video.tracks_with_damage


@pytest.mark.parametrize("suffix", [".mp3", ".m4a"])
@pytest.mark.parametrize("filler", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
def test_brief_damage_is_skipped_and_more_is_named(tmp_path, suffix, filler):
    path = tmp_path / f"a{suffix}"
    whole = part(path, 0, {0: tone(4)})

    def spoil(size):
        at = len(whole) // 3
        path.write_bytes(whole[:at] + filler(size) + whole[at + size :])

    spoil(400)
    assert loudness(path, 8) == pytest.approx([0.35] * 8, abs=0.08)
    spoil(len(whole) // 4)
    with pytest.raises(BadVideo, match=rf"a\{suffix}: .*damaged"):
        loudness(path, 8)


@pytest.mark.parametrize("suffix", [".ts", ".mpg", ".webm", ".aac", ".flac", ".ogg"])
def test_a_file_that_lacks_its_middle_third_is_named(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    whole = part(path, 40 if suffix in (".ts", ".mpg", ".webm") else 0, {0: tone(4)}, seconds=4)
    third = len(whole) // 3
    path.write_bytes(whole[:third] + bytes(third) + whole[2 * third :])
    with pytest.raises(BadVideo, match=rf"a\{suffix}: .*damaged"):
        loudness(path, 8)


def test_padding_after_a_whole_file_is_no_damage(tmp_path):
    path = tmp_path / "a.webm"
    path.write_bytes(part(path, 40, {0: tone(2)}) + bytes(5000))
    assert levels(path) == pytest.approx([40] * 4, abs=3)


def test_parts_may_differ_in_size_where_each_carries_its_parameters(tmp_path):
    def join(path, **options):
        large = {n / 10: grey(200, 96, 160) for n in range(20)}
        path.write_bytes(part(path, 40) + write_video(path, large, **options).read_bytes())
        return path

    assert levels(join(tmp_path / "a.ts")) == pytest.approx([40] * 4 + [200] * 4, abs=3)
    for path in (join(tmp_path / "a.mkv"), join(tmp_path / "b.ts", codec="mpeg2video")):
        with pytest.raises(BadVideo, match="is several files end to end"):
            levels(path)


def test_a_damaged_picture_is_named(tmp_path):
    path = write_video(tmp_path / "a.mp4", ramp(2))
    whole = path.read_bytes()
    at = whole.index(b"moov") - 200
    path.write_bytes(whole[:at] + b"\xff" * 100 + whole[at + 100 :])
    with pytest.raises(BadVideo, match=r"a\.mp4: .*damaged"):
        levels(path)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".flv", ".wmv", ".webm", ".wav", ".aiff"])
def test_parts_that_ffmpeg_would_leave_out_are_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    whole = part(path, 0 if suffix in (".wav", ".aiff") else 40, {0: tone(2)})
    assert examine(path).seconds == pytest.approx(2, abs=0.1)
    path.write_bytes(whole * 3)
    with pytest.raises(BadVideo, match="is several files end to end"):
        examine(path)
