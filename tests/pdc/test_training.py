import json
from collections import Counter
from dataclasses import replace

import pytest
import torch

from dialogcore.errors import TurnpathError
from dialogcore.text.cleanup import split_words
from pdc.config import ModelConfig, TrainingConfig
from pdc.data.batching import collate, training_rows
from pdc.data.dialogues import Dialogue, Turn
from pdc.model.folder import SavedModel, load_model, save_model
from pdc.training import answer_limit, joint_loss, train
from tests.pdc.support import VOCABULARY, random_dialogue, random_network

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

SMALL = ModelConfig(width=32, heads=2, decoder_layers=1, min_word_count=1)
SHORT = TrainingConfig(epochs=3, dialogues_per_batch=4)
DIALOGUES = [random_dialogue(seed) for seed in range(14)]


@pytest.mark.parametrize("decoder_path", ["ground_truth", "generated"])
def test_resumed_training_equals_unbroken_training(tmp_path, monkeypatch, decoder_path):
    monkeypatch.setenv("TURNPATH_DEVICE", "cpu")
    given = ([DIALOGUES[:10]], [DIALOGUES[10:]], SMALL, replace(SHORT, decoder_path=decoder_path))
    unbroken_epochs, resumed_epochs = [], []
    unbroken = train(*given, tmp_path / "unbroken", unbroken_epochs.append)

    def fail_in_second_epoch(epoch):
        if epoch["epoch"] == 2:
            raise MemoryError

    with pytest.raises(MemoryError):
        train(*given, tmp_path / "broken", fail_in_second_epoch)
    # A fresh start would show in epoch 1, now that the saved record of it is marked.
    checkpoint = torch.load(tmp_path / "broken/last.ckpt")
    checkpoint["epochs"][0]["mark"] = unbroken_epochs[0]["mark"] = 1
    torch.save(checkpoint, tmp_path / "broken/last.ckpt")
    resumed = train(*given, tmp_path / "broken", resumed_epochs.append)
    assert resumed_epochs == unbroken_epochs
    assert len(resumed_epochs) == 3
    torch.testing.assert_close(
        resumed.network.state_dict(), unbroken.network.state_dict(), atol=0, rtol=0
    )


def test_training_that_is_killed_within_an_epoch_resumes_there(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNPATH_DEVICE", "cpu")
    monkeypatch.setenv("TURNPATH_CHECKPOINT_SECONDS", "0")
    config = replace(SHORT, epochs=2.7, ema_decay=0.5)
    given = ([DIALOGUES[:10]], [DIALOGUES[10:]], SMALL, config)
    unbroken_epochs, resumed_epochs, steps = [], [], []
    unbroken = train(*given, tmp_path / "unbroken", unbroken_epochs.append)

    def kill_once(done, total):
        steps.append((done, total))
        if done in (2, 4, 5, 8) and steps.count((done, total)) == 1:
            raise MemoryError

    for _ in range(4):
        with pytest.raises(MemoryError):
            train(*given, tmp_path / "broken", on_step=kill_once)
    resumed = train(*given, tmp_path / "broken", resumed_epochs.append, on_step=kill_once)
    # An epoch has three steps, and only those that were killed are taken twice.
    assert steps == [(done, 8) for done in (1, 2, 2, 3, 4, 4, 5, 5, 6, 7, 8, 8)]
    assert resumed_epochs == unbroken_epochs and resumed.best["epoch"] == 3
    torch.testing.assert_close(
        resumed.network.state_dict(), unbroken.network.state_dict(), atol=0, rtol=0
    )


def test_the_moving_average_is_kept(tmp_path):
    given = ([DIALOGUES[:8]], [DIALOGUES[10:]], SMALL)
    config = replace(SHORT, epochs=0.5, warmup_epochs=0)
    plain = train(*given, config, tmp_path / "plain").network.decoder.word_bias
    averaged = train(*given, replace(config, ema_decay=0.05), tmp_path / "averaged").network
    # The run has one step, and this weight starts at zero.
    assert plain.any()
    torch.testing.assert_close(averaged.decoder.word_bias, 0.95 * plain, atol=0, rtol=1e-4)


def test_kept_weights_are_those_of_the_best_epoch_with_generated_paths(tmp_path):
    epochs = []
    config = replace(SHORT, epochs=12, learning_rate=0.02)
    trained = train([DIALOGUES[:4]], [DIALOGUES[4:]], SMALL, config, tmp_path, epochs.append)
    assert trained.best["valid_loss"] == min(epoch["valid_loss"] for epoch in epochs)
    assert trained.best["epoch"] < 12
    batch = collate(training_rows(DIALOGUES[4:], trained.network.rows))
    losses = trained.network.cpu()(batch, true_paths=False)
    loss = (losses.answer + losses.path).sum() / (losses.words + losses.steps).sum()
    assert loss.item() == pytest.approx(trained.best["valid_loss"], abs=1e-3)


def test_non_finite_loss_stops_training(tmp_path):
    broken = random_dialogue(0)
    broken.video["rgb"][0, 0] = float("nan")
    with pytest.raises(TurnpathError, match="finite in epoch 1"):
        train([[broken]], [DIALOGUES[:2]], SMALL, SHORT, tmp_path)


def test_model_folder(tmp_path, gpt2):
    network = random_network(gpt2=gpt2)
    batch = collate(training_rows(DIALOGUES, network.rows))
    folder = tmp_path / "model"
    save_model(SavedModel(network, VOCABULARY, {"threshold": 0.5}, {}), folder)
    loaded = load_model(folder)
    again = collate(training_rows(DIALOGUES, loaded.rows))
    assert torch.equal(loaded.network(again, False).answer, network(batch, False).answer)
    assert (loaded.vocabulary.words, loaded.graph) == (VOCABULARY.words, {"threshold": 0.5})

    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(TurnpathError, match="not a whole PDC model"):
        load_model(folder)
    (folder / "config.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(TurnpathError, match="model format 99"):
        load_model(folder)


def test_features_are_centred_so_a_shift_of_them_changes_nothing(tmp_path):
    shifted = [replace(d, video={s: x + 8 for s, x in d.video.items()}) for d in DIALOGUES]
    assert shifted[0].video
    first, second = (
        train([own[:4]], [own[4:]], SMALL, replace(SHORT, epochs=1), tmp_path / name).best
        for name, own in {"plain": DIALOGUES, "shifted": shifted}.items()
    )
    assert first == pytest.approx(second, rel=1e-3)


def test_the_question_loss_counts_by_its_weight():
    sums = torch.tensor([6.0, 3, 2, 2, 20, 4])
    assert [joint_loss(sums, sums, weight).item() for weight in (0, 1)] == [3, 8]


@pytest.mark.parametrize(
    ("lengths", "limit"), [({5: 9}, 24), ({40: 98, 80: 1, 900: 1}, 100), ({5000: 1}, 1000)]
)
def test_the_answer_limit_is_well_above_all_but_outliers(lengths, limit):
    assert answer_limit(Counter(lengths)) == limit


def test_mtn_stores_each_words_usual_case_if_it_keeps_text(tmp_path):
    def model_of(text, name, **changes):
        turn = Turn(["where", "?"], split_words(text), paths=[[1]], answer_text=text)
        shards, config = [[Dialogue("D", [], [], [turn])]], replace(SHORT, epochs=1, **changes)
        trained = train(
            shards, shards, replace(SMALL, text_form="as_given"), config, tmp_path / name
        )
        save_model(trained.as_saved({}, {}), tmp_path / name / "model")
        return load_model(tmp_path / name / "model")

    model_of("It's in Paris.", "first")
    tuned = model_of("No, in Rome!", "second", start_from=str(tmp_path / "first/model"))
    words = tuned.vocabulary.encode(split_words("no , it 's in paris . in rome !"))
    assert tuned.text(words) == "No, it's in Paris. In Rome!"
