import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from dialogcore.errors import TurnpathError
from dialogcore.runtime.sources import file_digest
from pdc.data.features import read_settings, same_settings
from pdc.video.encoders import PictureEncoder, SoundEncoder, unpadded_whisper, window_edges
from pdc.video.extraction import FeatureFolder, extract
from pdc.video.settings import FeatureSettings
from tests.video_files import grey, ramp, tone, write_encoders, write_video
from turnpath.api.features import write_features


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_encoders(tmp_path_factory.mktemp("encoders"))


def arrays(out, name):
    return [np.load(out / stream / f"{name}.npy") for stream in ("picture", "sound")]


def test_every_kind_of_file_gets_both_streams(tiny, tmp_path):
    write_video(tmp_path / "in/both.MOV", ramp(2), sounds=[{0: tone(2)}])
    write_video(tmp_path / "in/mute.mp4", ramp(2))
    write_video(tmp_path / "in/silent.mp4", ramp(2), sounds=[{0: 0 * tone(1.9)}])
    write_video(tmp_path / "in/sound.wav", sounds=[{0: tone(2)}])
    write_video(tmp_path / "in/blink.webm", {0: grey(9)}, sounds=[{0: tone(0.02)}])
    write_video(tmp_path / "in/long.mkv", {0: grey(0), 64.9: grey(9)})
    (tmp_path / "in/notes.txt").touch()
    (tmp_path / "in/gone.mp4").symlink_to(tmp_path / "nowhere.mp4")
    outcome = write_features([tmp_path / "in"], tmp_path, replace(tiny, sound_rate=4))
    counts = {"videos_encoded": 6, "videos_without_sound": 2, "videos_without_a_picture": 1}
    assert outcome.counts == counts | {"files_left_out_for_their_extensions: notes.txt": 1}
    (fault,) = outcome.faults
    assert "gone.mp4: No such file" in fault
    steps = {"both": (4, 8), "mute": (4, 8), "sound": (1, 8), "blink": (1, 1), "long": (130, 260)}
    for name, (seen, heard) in steps.items():
        picture, sound = arrays(tmp_path, name)
        assert (picture.shape, sound.shape) == ((seen, 40), (heard, 16))
        assert np.isfinite(picture).all() and np.isfinite(sound).all()
    np.testing.assert_equal(arrays(tmp_path, "mute"), arrays(tmp_path, "silent"))
    assert read_settings(tmp_path / "sound")["rate"] == 4


def test_a_rerun_encodes_only_what_is_new_changed_or_was_bad(tiny, tmp_path):
    videos, out = tmp_path / "in", tmp_path / "out"
    for name in "abcd":
        write_video(videos / f"{name}.webm", ramp(1))
    whole = (videos / "a.webm").read_bytes()
    (videos / "a.webm").write_bytes(whole[: len(whole) * 3 // 4])
    first = write_features([videos], out, tiny)
    assert first.faults == [f"{videos / 'a.webm'}: is cut short. Copy or download it again."]
    assert sorted(path.stem for path in out.glob("picture/*.npy")) == ["b", "c", "d"]
    (videos / "a.webm").write_bytes(whole)
    write_video(videos / "b.webm", ramp(2))
    (out / "sound/c.npy").unlink()
    counts = write_features([videos], out, tiny).counts
    assert (counts["videos_encoded"], counts["videos_already_done"]) == (3, 1)
    assert len(arrays(out, "b")[0]) == 4
    np.testing.assert_equal(arrays(out, "a"), arrays(out, "d"))
    with pytest.raises(TurnpathError, match=r"picture: holds features made with .*rate 2, "):
        write_features([videos], out, replace(tiny, picture_rate=1))


def test_an_encoder_in_a_folder_is_known_by_its_files(tiny, tmp_path):
    moved = replace(
        tiny, picture_encoder=str(shutil.copytree(tiny.picture_encoder, tmp_path / "e"))
    )
    stored = moved.stored()
    assert same_settings(stored["picture"], tiny.stored()["picture"])
    assert FeatureSettings.from_stored(stored) == moved
    (tmp_path / "e/model.safetensors").write_bytes(b"other weights")
    assert not same_settings(stored["picture"], moved.stored()["picture"])
    with pytest.raises(TurnpathError, match="is gone or has changed"):
        FeatureSettings.from_stored(stored)


@pytest.mark.parametrize("rate", [0.1, 0.7, 2, 25])
@pytest.mark.parametrize("seconds", [0.1, 29.9, 30.2, 44.9, 601])
def test_windows_cover_the_sound_and_fit_whisper(seconds, rate):
    windows = window_edges(seconds, rate, 16_000)
    assert sum(edges[-1] for edges in windows) == round(seconds * 16_000)
    assert sum(len(edges) - 1 for edges in windows) == max(round(seconds * rate), 1)
    assert all(edges[-1] <= 480_000 and np.diff(edges).min() > 0 for edges in windows)


def test_unpadded_whisper_is_whispers_encoder_on_a_full_window(tiny):
    network, spectrogram = SoundEncoder(tiny.sound_encoder).network, torch.randn(1, 80, 3000)
    expected = network(spectrogram).last_hidden_state
    torch.testing.assert_close(unpadded_whisper(network, spectrogram), expected)


def test_a_step_starts_with_the_vector_of_the_models_own_pipeline(tiny):
    frame = np.random.default_rng(0).integers(0, 255, (56, 56, 3), np.uint8)
    encoder = PictureEncoder(tiny.picture_encoder, 56, 2)
    processor = transformers.BitImageProcessorPil.from_pretrained(tiny.picture_encoder)
    given = processor(frame, do_resize=False, do_center_crop=False, return_tensors="pt")
    states = encoder.network(**given).last_hidden_state[0].detach()
    top_right = states[1:].view(4, 4, 8)[:2, 2:].mean((0, 1))
    found = encoder(frame[None]).reshape(5, 8)
    np.testing.assert_allclose(found[[0, 2]], np.stack([states[0], top_right]), atol=1e-5)


SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}


@pytest.mark.parametrize(
    "config",
    [
        transformers.ViTConfig(**SIZES),
        transformers.CLIPConfig(text_config=SIZES, vision_config=SIZES),
        transformers.SiglipConfig(text_config=SIZES, vision_config=SIZES),
        transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1]),
    ],
    ids=lambda config: config.model_type,
)
def test_other_picture_encoders(tmp_path, config):
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    transformers.BitImageProcessorPil().save_pretrained(tmp_path)
    encoder = PictureEncoder(str(tmp_path), 70, 2)
    assert encoder(np.zeros((3, encoder.side, encoder.side, 3), np.uint8)).shape == (3, 40)


def test_wav2vec2_encodes_sound_and_other_models_are_refused(tiny, tmp_path):
    config = transformers.Wav2Vec2Config(**SIZES, conv_dim=[4] * 7, num_conv_pos_embedding_groups=2)
    transformers.Wav2Vec2Model(config).save_pretrained(tmp_path)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    samples = tone(1, rate=16_000).astype(np.float32)
    assert SoundEncoder(str(tmp_path))(samples, np.array([0, 8_000, 16_000])).shape == (2, 8)
    with pytest.raises(TurnpathError, match=r"The sound encoder: .* of the type dinov2"):
        SoundEncoder(tiny.picture_encoder)
    with pytest.raises(TurnpathError, match=r"The picture encoder: .* no image encoder"):
        PictureEncoder(tiny.sound_encoder, 56, 2)


def test_features_of_an_earlier_release_are_made_again(tiny, tmp_path):
    video = write_video(tmp_path / "a.mov", ramp(1))
    write_features([video], tmp_path / "out", tiny)
    # That release marked a finished video with its checksum alone.
    (tmp_path / "out/_sources/a.json").write_text(json.dumps(file_digest(video)))
    assert write_features([video], tmp_path / "out", tiny).counts["videos_encoded"] == 1
    assert write_features([video], tmp_path / "out", tiny).counts == {"videos_already_done": 1}


def test_skipped_damage_is_counted(tiny, tmp_path):
    whole = write_video(tmp_path / "a.mp3", sounds=[{0: tone(2)}]).read_bytes()
    (tmp_path / "a.mp3").write_bytes(whole[:5000] + bytes(300) + whole[5300:])
    counts = write_features([tmp_path / "a.mp3"], tmp_path / "out", tiny).counts
    assert (counts["videos_encoded"], counts["videos_with_brief_damage_skipped"]) == (1, 1)


def test_the_limit_on_steps_names_the_flag_or_the_key(tiny, tmp_path):
    video = write_video(tmp_path / "a.mkv", {0: grey(0), 1000: grey(0)})
    fast = replace(tiny, sound_rate=25)
    (fault,) = write_features([video], tmp_path / "out", fast).faults
    assert fault.endswith("or lower --sound-rate.")
    (fault,) = extract(FeatureFolder(tmp_path / "store", fast), {"a": video}, file_digest).faults
    assert fault.endswith("or lower video.sound_rate in params.yaml.")
