"""Generated tasks that can be solved in one way only."""

import random
from dataclasses import replace

import numpy as np
import pytest

from pdc.config import ModelConfig, SearchConfig, TrainingConfig
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel
from pdc.training import train
from tests.pdc.support import WORDS

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

SMALL = ModelConfig(width=32, heads=2, decoder_layers=1, dropout=0, path_dropout=0)
TRAINING = TrainingConfig(epochs=12, learning_rate=0.005, pretrained_learning_rate=0.003)


def trained_on(dialogues, folder, config, training=TRAINING):
    trained = train([dialogues[:-20]], [dialogues[-20:]], config, training, folder)
    return SavedModel(trained.network, trained.vocabulary, {}, {})


def answered(model, dialogues, oracle=False):
    rows = [row for dialogue in dialogues for row in model.rows(dialogue, [len(dialogue.turns)])]
    answers = answer_rows(model, rows, SearchConfig(1, 3), oracle)
    return [(found.row.dialogue.turns[-1], found) for found in answers]


def seen_in_features(seed):
    """The question names a stream, and one frame of that stream shows which word to say."""
    noise, video, shown = np.random.default_rng(seed), {}, {}
    for stream in ("wk", "wl"):
        frames = video[stream] = noise.normal(scale=0.1, size=(noise.integers(2, 5), 6))
        shown[stream] = noise.integers(4)
        frames[noise.integers(len(frames)), shown[stream]] += 2
    asked = ("wk", "wl")[noise.integers(2)]
    return Dialogue(str(seed), [], [], [Turn([asked], [WORDS[shown[asked]]], paths=[[1]])], video)


@pytest.mark.parametrize("decoder", ["mtn", "pretrained"])
def test_answers_that_only_the_features_hold(tmp_path, tiny_gpt2, decoder):
    config = replace(SMALL, decoder=decoder, pretrained=tiny_gpt2)
    model = trained_on(list(map(seen_in_features, range(260))), tmp_path, config)
    unseen = list(map(seen_in_features, range(1000, 1100)))
    videos = [dialogue.video for dialogue in unseen]
    random.Random(0).shuffle(videos)
    shuffled = [replace(d, video=video) for d, video in zip(unseen, videos, strict=True)]
    right, by_chance = (
        np.mean([turn.answer == [found.text] for turn, found in answered(model, dialogues)])
        for dialogues in (unseen, shuffled)
    )
    assert right >= 0.95
    assert by_chance == pytest.approx(0.25, abs=0.13)


def answered_in_a_linked_turn(seed, wrong_path=False):
    """The last question repeats that of two turns, and wants the answer of the one it links to.

    It also links to a third turn. So neither the text nor the edges alone show the answer.
    """
    rng = random.Random(seed)
    wanted, twin, other = rng.sample([1, 2, 3], 3)
    key, other_key = rng.sample("abc", 2)
    answers = dict(enumerate(rng.sample(WORDS[:4], 3), start=1))
    turns = [Turn([other_key if n == other else key], [answers[n]], paths=[[n]]) for n in answers]
    linked, path = sorted([wanted, other]), [4, twin if wrong_path else wanted]
    turns.append(Turn(["again", key], [answers[wanted]], linked, linked, [path]))
    return Dialogue(str(seed), [], [], turns)


def test_the_answer_comes_from_the_turn_that_the_path_generator_finds(tmp_path):
    # Without graph propagation, the path is all that the decoder learns of the edges.
    config = replace(SMALL, graph_propagation=False)
    training = replace(TRAINING, decoder_path="ground_truth")
    model = trained_on(list(map(answered_in_a_linked_turn, range(340))), tmp_path, config, training)
    results = answered(model, map(answered_in_a_linked_turn, range(1000, 1060)))
    assert np.mean([turn.paths == [found.path] for turn, found in results]) >= 0.95
    assert np.mean([turn.answer == [found.text] for turn, found in results]) >= 0.95

    misled = [answered_in_a_linked_turn(seed, wrong_path=True) for seed in range(1000, 1060)]
    results = answered(model, misled, oracle=True)
    assert np.mean([turn.answer == [found.text] for turn, found in results]) <= 0.05
