import json
import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.text.vocabulary import END
from pdc.config import ModelConfig, SearchConfig
from pdc.data.batching import MAX_TARGET_WORDS, collate, training_rows
from pdc.data.dialogues import Dialogue, Turn
from pdc.data.windows import windows
from pdc.inference.answering import answer_rows, search_batches
from pdc.model.folder import SavedModel, load_model
from tests.pdc.support import VOCABULARY, random_dialogue, random_network, random_turn
from tests.support import STORED

LIMITS = {"max_turns": 6, "max_history_words": 16, "max_words": 4}


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.integers(1, 20))
def test_a_window_keeps_its_limits_and_ignores_the_answer_and_later_turns(seed, target):
    dialogue, config = random_dialogue(seed, turns=20), ModelConfig(**LIMITS)
    (window,) = windows(dialogue, [target], config)
    *history, current = window.dialogue.turns
    assert len(history) < 6 and sum(len(t.question + t.answer) for t in history) <= 16
    assert history or target == 1
    assert current.question == dialogue.turns[target - 1].question[:4]
    dialogue.turns[target - 1].answer = ["wa"] * 50
    dialogue.turns[target:] = [random_turn(random.Random(0), target + 1, dialogue.turns)]
    (again,) = windows(dialogue, [target], config)
    assert (again.dialogue.turns[:-1], again.texts_cut) == (history, window.texts_cut)


def test_training_gives_each_turn_the_window_that_answering_does(gpt2):
    network, dialogue = random_network(gpt2=gpt2, **LIMITS), random_dialogue(0, turns=14)
    rows = training_rows([dialogue], network.rows)
    assert [n + row.skipped_turns for row in rows for n in row.targets] == list(range(1, 15))
    assert 2 < len(rows) < 14
    batch = collate(rows)
    alone = collate([row for n in range(1, 15) for row in network.rows(dialogue, [n])])
    torch.testing.assert_close(
        network(batch, True).answer[batch.targets > 0], network(alone, True).answer[:, 0]
    )


def test_a_path_has_the_turn_numbers_of_the_whole_dialogue():
    model = SavedModel(random_network(max_turns=4), VOCABULARY, {}, {})
    dialogue = random_dialogue(0, turns=10)
    dialogue.turns[9].paths, dialogue.turns[9].question_edges = [[10, 8, 2]], [8]
    (answered,) = answer_rows(model, model.rows(dialogue, [10]), SearchConfig(1, 1), oracle=True)
    assert (answered.path, answered.row.skipped_turns) == ([10, 8], 6)
    assert answered.row.dialogue is dialogue


def test_an_answer_that_was_cut_does_not_end(gpt2):
    network = random_network(gpt2=gpt2, max_words=3)
    end = network.decoder.model.config.eos_token_id if gpt2 else END
    turns = [Turn(["wa"], ["wb"] * 4), Turn(["wa"], ["wb"] * 3)]
    (row,) = network.rows(Dialogue("D", [], [], turns), [1, 2])
    assert (row.next_words == end).tolist() == [False] * 6 + [True]
    assert row.texts_cut == 1


@pytest.mark.parametrize(("turns", "words"), [(3000, 1), (40, 3000)])
def test_rows_are_bounded_however_long_the_dialogue(turns, words):
    text, config = ["wa"] * words, ModelConfig()
    chain = [Turn(text, text, [n - 1][: n - 1], paths=[[n]]) for n in range(1, turns + 1)]
    rows = training_rows([Dialogue("D", text, text, chain)], random_network().rows)
    assert sum(len(row.targets) for row in rows) == turns
    for row in rows:
        assert len(row.turns) <= config.max_turns
        assert row.history.shape[1] <= config.max_history_words + 2 * config.max_turns
        assert max(row.questions.shape[1], row.answers.shape[1]) <= MAX_TARGET_WORDS + 16


def test_a_released_model_reads_500_turns_whole_and_a_very_long_row_is_answered_alone():
    assert "max_words" not in json.loads((STORED / "models/pdc/config.json").read_text())["model"]
    model = load_model(STORED / "models/pdc")

    def row(turns, words):
        dialogue = Dialogue("D", [], [], [Turn(["a"] * words, ["b"])] * turns)
        return model.rows(dialogue, [turns])[0]

    many, long = row(500, 10), row(1, 3000)
    assert (many.skipped_turns, long.texts_cut, row(501, 1).skipped_turns) == (0, 0, 250)
    batches = list(search_batches([*(row(2, 5) for _ in range(20)), long], SearchConfig()))
    assert list(map(len, batches)) == [1, 20] and batches[0][0] is long
