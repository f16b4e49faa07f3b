"""Training that starts from a trained model. A rate of 1e-9 leaves the weights as they start."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

import pdc.config
import pdc.training
import stm.config
import stm.training
from dialogcore.errors import TurnpathError
from pdc.data.batching import collate, training_rows
from pdc.model.folder import SavedModel, load_model, save_model
from stm.data.examples import Corpus
from stm.model.folder import load_models, save_models
from tests.pdc.support import VOCABULARY, random_dialogue, random_network, write_gpt2
from tests.stm.support import planted, scores_of, small_config, untrained, write_encoder

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

NEW_WORDS = [f"new{number}" for number in range(30)]


def fine_tuned_pdc(start, dialogues, folder, learning_rate=1e-9, **changes):
    save_model(SavedModel(start, VOCABULARY, {}, {}), folder / "start")
    config = pdc.config.TrainingConfig(
        epochs=1,
        learning_rate=learning_rate,
        pretrained_learning_rate=1e-9,
        dialogues_per_batch=1,
        start_from=str(folder / "start"),
    )
    model = replace(start.config, min_word_count=1, **changes)
    trained = pdc.training.train([dialogues], [dialogues], model, config, folder / "work")
    save_model(trained.as_saved({}, {}), folder / "tuned")
    return load_model(folder / "tuned")


def answer_losses(network, dialogues):
    return network(collate(training_rows(dialogues, network.rows)), true_paths=False).answer


@pytest.mark.parametrize("decoder", ["mtn", "gpt2"])
def test_pdc_scores_as_its_start_model_before_any_step(decoder, tmp_path, monkeypatch):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)
    start = random_network(gpt2=write_gpt2(tmp_path / "gpt2") if decoder == "gpt2" else None)
    dialogues = [random_dialogue(seed, turns=3) for seed in range(2)]
    dialogues[0].turns[0].question += NEW_WORDS
    tuned = fine_tuned_pdc(start, dialogues, tmp_path, dropout=0.1)
    assert tuned.vocabulary.words == [*VOCABULARY.words, *sorted(NEW_WORDS)]
    losses = (answer_losses(network, dialogues) for network in (tuned.network, start))
    torch.testing.assert_close(*losses, rtol=0, atol=1e-4)


def test_pdc_learns_to_tell_new_words_apart(tmp_path):
    dialogue = random_dialogue(0, turns=1)
    other = copy.deepcopy(dialogue)
    dialogue.turns[0].answer, other.turns[0].answer, dialogue.caption = ["new0"], ["new1"], []
    other.caption, other.dialogue_id = [], "other"
    tuned = fine_tuned_pdc(random_network(), [*[dialogue] * 11, other], tmp_path, 0.01)
    frequent, rare = answer_losses(tuned.network, [dialogue, other])[:, 0]
    assert frequent < rare - 0.5


def test_pdc_names_the_settings_and_streams_that_must_match(tmp_path):
    start, dialogues = random_network(), [random_dialogue(0)]
    message = r"In pdc.model, set width: 16 \(now 32\), copy_words: true \(now false\)\."
    with pytest.raises(TurnpathError, match=message):
        fine_tuned_pdc(start, dialogues, tmp_path / "sizes", width=32, copy_words=False)
    with pytest.raises(TurnpathError, match=r"rgb \(width 5\), but this corpus has no feature"):
        fine_tuned_pdc(start, [random_dialogue(0, streams={})], tmp_path / "fewer")
    with pytest.raises(TurnpathError, match="with no feature streams, but this corpus has the"):
        fine_tuned_pdc(random_network(streams={}), dialogues, tmp_path / "more")


def fine_tuned_stm(members, corpus, folder, **changes):
    if members:
        save_models(members, folder / "start")
    config = stm.config.TrainingConfig(1, learning_rate=1e-9, start_from=str(folder / "start"))
    model = replace(members[0].network.config if members else small_config(""), **changes)
    save_models([stm.training.train(corpus, corpus, model, config, None, folder)], folder / "tuned")
    return load_models(folder / "tuned")[0]


@pytest.mark.parametrize("encoder", ["gru", "pretrained"])
def test_stm_scores_as_its_start_model_before_any_step(encoder, tmp_path):
    start = untrained(small_config(write_encoder(tmp_path / "bert"), encoder=encoder))
    old = planted(6, 0, none_share=0.5)
    corpus = Corpus(
        [f"{text} {NEW_WORDS[n % 3]}" for n, text in enumerate(old.texts)], old.examples
    )
    tuned = fine_tuned_stm([start], corpus, tmp_path)
    added = NEW_WORDS[:3] if encoder == "gru" else []
    assert tuned.vocabulary.words == [*start.vocabulary.words, *added]
    # This corpus has examples with no right candidate, so the model gains a last score for that.
    scores = np.array(scores_of(tuned, corpus, tmp_path))[:, :-1]
    np.testing.assert_allclose(scores, scores_of(start, corpus, tmp_path), atol=1e-5)


@pytest.mark.parametrize(
    ("names", "changes", "message"),
    [
        (["dme"], {"name": "stm", "hidden": 4}, r"name: dme \(now stm\), hidden: 8 \(now 4\)"),
        (["dme", "dme"], {}, "is an ensemble"),
        (["tfidf"], {}, "no weights to fine-tune"),
        ([], {}, "not a whole STM model"),
    ],
)
def test_stm_refuses_a_start_model_that_does_not_fit(names, changes, message, tmp_path):
    members = [untrained(small_config("", name=name)) for name in names]
    with pytest.raises(TurnpathError, match=f"stm.training.start_from: .*{message}"):
        fine_tuned_stm(members, planted(4, 0), tmp_path, **changes)
