import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from dialogcore.errors import TurnpathError
from stm.config import TrainingConfig
from stm.data.negatives import right_answers, with_negatives
from stm.data.pretrained import PretrainedEncoder
from stm.model.folder import load_models, save_models
from stm.model.initialisation import from_trained
from stm.training import train
from tests.stm.support import (
    EVERY_NETWORK,
    HYBRID,
    no_vectors,
    planted,
    scores_of,
    small_config,
    untrained,
)

QUICK = TrainingConfig(epochs=4, learning_rate=0.005, examples_per_batch=8, negatives=None)


def trained(model, work, config=QUICK, count=160, none_share=0.0, **options):
    corpora = planted(count, 0, none_share), planted(30, 1, none_share)
    return train(*corpora, model, config, no_vectors, work, **options)


def accuracy(corpus, scores):
    right = (np.append(example.right, not example.right.any()) for example in corpus.examples)
    return np.mean([flags[row.argmax()] for flags, row in zip(right, scores, strict=True)])


@pytest.mark.parametrize(
    "changes",
    [*EVERY_NETWORK.values(), {"name": "dam_finetuned"}],
    ids=[*EVERY_NETWORK, "dam_finetuned"],
)
def test_learns_a_planted_task_and_scores_alike_after_loading(changes, encoder_folder, tmp_path):
    encoder = shutil.copytree(encoder_folder, tmp_path / "encoder")
    # The dual encoders see no word-by-word matches, so they must learn each topic by itself.
    count = {"dual_lstm": 800, "dme": 800, "hybrid": 64}.get(changes.get("name"), 240)
    model = trained(small_config(str(encoder), **changes), tmp_path / "work", count=count)
    unseen = planted(60, 2)
    scores = scores_of(model, unseen, tmp_path)
    assert accuracy(unseen, scores) > 0.85
    save_models([model], tmp_path / "model")
    shutil.rmtree(encoder)
    (loaded,) = load_models(tmp_path / "model")
    np.testing.assert_array_equal(scores_of(loaded, unseen, tmp_path), scores)


@pytest.mark.parametrize("changes", [{}, HYBRID], ids=["gru", "hybrid"])
def test_learns_when_no_candidate_is_right(changes, encoder_folder, tmp_path):
    model = trained(small_config(encoder_folder, **changes), tmp_path, none_share=0.3)
    unseen = planted(60, 2, none_share=0.5)
    assert accuracy(unseen, scores_of(model, unseen, tmp_path)) > 0.85


def test_resumed_training_ends_with_the_same_weights(encoder_folder, tmp_path):
    model, config = small_config(encoder_folder), replace(QUICK, epochs=3, negatives=3, patience=3)
    whole = trained(model, tmp_path / "whole", config, 24)

    def interrupt(epoch):
        if epoch["epoch"] == 2:
            raise RuntimeError("interrupted")

    with pytest.raises(RuntimeError, match="interrupted"):
        trained(model, tmp_path / "broken", config, 24, on_epoch=interrupt)
    assert list(tmp_path.glob("broken/*/last.ckpt"))
    resumed = trained(model, tmp_path / "broken", config, 24)
    weights = (each.network.state_dict() for each in (whole, resumed))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize("changes", [{}, HYBRID], ids=["gru", "hybrid"])
def test_training_resumes_in_mid_epoch_to_the_same_weights(
    changes, encoder_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("TURNPATH_CHECKPOINT_SECONDS", "0")
    model, config = (
        small_config(encoder_folder, **changes),
        replace(QUICK, epochs=1.75, negatives=6),
    )
    steps, epochs, resumed_epochs = [], [], []
    whole = trained(model, tmp_path / "whole", config, 32, on_epoch=epochs.append)

    def interrupt(done, total):
        steps.append((done, total))
        if len(steps) in (3, 8):
            raise RuntimeError("interrupted")

    for _ in range(2):
        with pytest.raises(RuntimeError, match="interrupted"):
            trained(model, tmp_path / "broken", config, 32, on_step=interrupt)
    options = {"on_step": interrupt, "on_epoch": resumed_epochs.append}
    resumed = trained(model, tmp_path / "broken", config, 32, **options)
    assert steps == [(done, 7) for done in (1, 2, 3, 3, 4, 5, 6, 7, 7)]
    assert resumed_epochs == epochs
    weights = (each.network.state_dict() for each in (whole, resumed))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_stops_when_validation_no_longer_improves(encoder_folder, tmp_path):
    epochs, config = [], replace(QUICK, epochs=9, patience=2, learning_rate=1e-9)
    model = trained(small_config(encoder_folder), tmp_path, config, 8, on_epoch=epochs.append)
    assert (len(epochs), model.training["best"]["epoch"]) == (3, 1)
    resumed = []
    trained(small_config(encoder_folder), tmp_path, config, 8, on_epoch=resumed.append)
    assert resumed == epochs


def test_negatives_are_fresh_wrong_and_from_other_conversations():
    examples = [replace(e, conversation=e.conversation // 2) for e in planted(40, 0).examples]
    answers = right_answers(examples)
    first, second = (with_negatives(examples[:4], 6, answers, random.Random(n)) for n in (1, 2))
    for given, sampled, again in zip(examples, first, second, strict=False):
        assert sampled.options[sampled.right].tolist() == given.options[given.right].tolist()
        wrong = set(sampled.options[~sampled.right].tolist())
        assert len(wrong) == 6
        assert wrong <= {text for place, text in answers if place != given.conversation}
        assert wrong != set(again.options[~again.right].tolist())
    for sampled in with_negatives(
        examples[:4], 1, answers, random.Random(0), context_negatives=True
    ):
        assert sampled.options[-1] in sampled.context and not sampled.right[-1]


def test_pretrained_features_are_computed_once(encoder_folder, tmp_path, monkeypatch):
    computed, states = [], PretrainedEncoder.states
    monkeypatch.setattr(
        PretrainedEncoder, "states", lambda self, ids: computed.extend(ids) or states(self, ids)
    )
    for _ in range(2):
        trained(small_config(encoder_folder, encoder="pretrained"), tmp_path, count=8)
    assert len(computed) == len(planted(8, 0).texts) + len(planted(30, 1).texts)


def test_files_that_were_cut_short_are_rebuilt_with_a_notice(encoder_folder, tmp_path, caplog):
    model, config = small_config(encoder_folder, encoder="pretrained"), replace(QUICK, epochs=1)
    whole = trained(model, tmp_path, config, 8)
    files = [tmp_path / "training.features", tmp_path / "training/last.ckpt"]
    for file in files:
        file.write_bytes(file.read_bytes()[:1000])
    again = trained(model, tmp_path, config, 8)
    notices = [line.partition(":")[0] for line in caplog.messages if "damaged" in line]
    assert notices == list(map(str, files))
    weights = (each.network.state_dict() for each in (whole, again))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_newer_or_damaged_model_is_refused(encoder_folder, tmp_path):
    folder = tmp_path / "model"
    save_models([trained(small_config(encoder_folder, name="tfidf"), tmp_path)], folder)
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(TurnpathError, match="not a whole STM model"):
        load_models(folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"format_version": 99}))
    with pytest.raises(TurnpathError, match="99"):
        load_models(folder)


def test_the_hybrids_encoder_is_tuned_at_its_own_rate_and_can_be_tuned_further(
    encoder_folder, tmp_path
):
    def encoder_weights(model):
        return torch.cat([weight.flatten() for weight in model.encoder.model.parameters()])

    config, quick = small_config(encoder_folder, **HYBRID), replace(QUICK, epochs=1, negatives=3)
    frozen = trained(config, tmp_path / "a", replace(quick, encoder_learning_rate=0), 8)
    tuned = trained(config, tmp_path / "b", quick, 8)
    assert torch.equal(encoder_weights(frozen), encoder_weights(untrained(config)))
    # Adam's first step moves a weight by its learning rate.
    moved = (encoder_weights(tuned) - encoder_weights(frozen)).abs().max().item()
    assert moved == pytest.approx(quick.encoder_learning_rate, rel=0.01)
    save_models([tuned], tmp_path / "model")
    assert b"transformer" not in (tmp_path / "model/model.safetensors").read_bytes()
    again, unseen = from_trained(tmp_path / "model", planted(8, 3), config), planted(4, 2)
    again.network.eval()
    np.testing.assert_array_equal(*(scores_of(each, unseen, tmp_path) for each in (tuned, again)))


def test_with_frozen_layers_only_the_layers_above_them_are_tuned(encoder_folder, tmp_path):
    config = small_config(encoder_folder, **HYBRID)
    quick = replace(QUICK, epochs=1, negatives=3, frozen_layers=1)
    before = untrained(config).encoder.model.state_dict()
    after = trained(config, tmp_path / "a", quick, 8).encoder.model.state_dict()
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert {".".join(name.split(".")[:3]) for name in moved} == {"encoder.layer.1"}
    with pytest.raises(TurnpathError, match=r"stm.training.frozen_layers is 3, but .* only 2"):
        trained(config, tmp_path / "b", replace(quick, frozen_layers=3), 8)
