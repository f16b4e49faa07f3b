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


def trained_on(dialogues, folder, config):
    trained = train([dialogues[:-20]], [dialogues[-20:]], config, TRAINING, folder)
    return SavedModel(trained.network, trained.vocabulary, {}, {}, trained.prompter)


def answered(model, dialogues):
    rows = [row for dialogue in dialogues for row in model.rows(dialogue, [len(dialogue.turns)])]
    return [(a.row.dialogue.turns[-1], a) for a in answer_rows(model, rows, SearchConfig(1, 3))]


def seen_in_features(seed):
    """The question names a stream, and one frame of that stream shows which word to say."""
    noise, video, shown = np.random.default_rng(seed), {}, {}
    for stream in ("wk", "wl"):
        frames = video[stream] = noise.normal(scale=0.1, size=(noise.integers(2, 5), 6))
        shown[stream] = noise.integers(4)
        frames[noise.integers(len(frames)), shown[stream]] += 2
    asked = ("wk", "wl")[noise.integers(2)]
    return Dialogue(str(seed), [], [], [Turn([asked], [WORDS[shown[asked]]], paths=[[1]])], video)


@pytest.mark.parametrize("decoder", ["mtn", "gpt2"])
def test_answers_that_only_the_features_hold(tmp_path, tiny_gpt2, decoder):
    config = replace(SMALL, decoder=decoder, pretrained=tiny_gpt2)
    model = trained_on(list(map(seen_in_features, range(260))), tmp_path, config)
    unseen = list(map(seen_in_features, range(1000, 1100)))
    videos = [dialogue.video for dialogue in unseen]
    random.Random(0).shuffle(videos)
    shuffled = [replace(d, video=video) for d, video in zip(unseen, videos, strict=True)]
    right, by_chance = (
        np.mean([turn.answer == [said.text] for turn, said in answered(model, dialogues)])
        for dialogues in (unseen, shuffled)
    )
    assert right >= 0.95
    assert by_chance == pytest.approx(0.25, abs=0.13)


def said_in_a_linked_turn(seed):
    """The last question links to every turn, repeats the question of one, and wants its answer."""
    draw = random.Random(seed)
    keys = draw.sample("abc", 3)
    turns = [Turn([key], [draw.choice(WORDS[:4])], paths=[[n]]) for n, key in enumerate(keys, 1)]
    wanted, linked = draw.randint(1, 3), [1, 2, 3]
    source = turns[wanted - 1]
    turns.append(Turn(["again", *source.question], source.answer, linked, linked, [[4, wanted]]))
    return Dialogue(str(seed), [], [], turns)


def test_the_path_generator_finds_the_turn_that_holds_the_answer(tmp_path):
    model = trained_on(list(map(said_in_a_linked_turn, range(340))), tmp_path, SMALL)
    results = answered(model, map(said_in_a_linked_turn, range(1000, 1060)))
    assert np.mean([turn.paths == [said.path] for turn, said in results]) >= 0.95
    assert np.mean([turn.answer == [said.text] for turn, said in results]) >= 0.9
