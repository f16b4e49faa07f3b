"""STM choosing among PDC's answers."""

from functools import partial

import pytest

import turnpath
from pdc.config import SearchConfig
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows
from pdc.inference.reranking import context_at, replies, rerank
from pdc.model.folder import SavedModel
from stm.inference.reranking import reply_corpus, with_wrong_replies
from tests.pdc.support import VOCABULARY, random_dialogue, random_network
from tests.support import STORED, STORED_DIALOGUE


def by_length(choices, sign=1):
    return [[sign * len(text) for text in candidates] for _, candidates in choices]


def test_a_context_ends_at_its_question():
    turns = [Turn(["who", "?"], ["a", "man"]), Turn(["where"], ["home"]), Turn(["why"], None)]
    dialogue = Dialogue("V", ["a", "room"], [], turns)
    assert context_at(dialogue, 2) == ["where", "a room", "a man", "who ?"]
    assert list(replies([dialogue])) == [
        ("V", ["who ?", "a room"], "a man"),
        ("V", context_at(dialogue, 2), "home"),
    ]


@pytest.mark.parametrize(("weight", "expected"), [(0, "a"), (0.2, "bbb"), (9, "cccc")])
def test_the_best_weighted_sum_wins(weight, expected):
    beams = {"a": -1.0, "bbb": -1.3, "cccc": -2.0}
    assert list(rerank([(["q"], beams)], by_length, weight)) == [expected]


def test_a_reranker_chooses_among_the_beams_and_leaves_the_path():
    model = SavedModel(random_network(streams={}), VOCABULARY, {}, {})
    rows = [row for seed in range(4) for row in model.rows(random_dialogue(seed, 3, {}), [3])]
    answer = partial(answer_rows, model, rows, SearchConfig(max_words=3, reranker_weight=1000))
    last = answer(reranker=lambda choices: [range(len(texts)) for _, texts in choices])
    for plain, reranked in zip(answer(), last, strict=True):
        assert list(plain.beams.values()) == sorted(plain.beams.values(), reverse=True)
        assert (plain.text, reranked.text) == (next(iter(plain.beams)), list(plain.beams)[4])
        assert plain.path == reranked.path


def test_wrong_replies_are_answers_of_other_dialogues():
    given = [(f"D{n // 2}", [f"question {n}"], f"answer {n}") for n in range(24)]
    corpus = with_wrong_replies(reply_corpus(given))
    for n, example in enumerate(corpus.examples):
        right, *wrong = (int(corpus.texts[text].split()[1]) for text in example.options)
        assert (right, example.right.tolist()) == (n, [True] + [False] * 9)
        assert n // 2 not in {other // 2 for other in wrong}


def test_stored_models_join_in_the_api():
    dialogues, stm = {"007": STORED_DIALOGUE}, STORED / "models/stm"
    plain, joined = (turnpath.load_answerer(STORED / "models/pdc", reranker=r) for r in (None, stm))
    unweighted = joined.answer(dialogues, SearchConfig(reranker_weight=0))
    assert unweighted == plain.answer(dialogues)
    with pytest.raises(turnpath.TurnpathError, match="is a model for `turnpath answer`"):
        turnpath.load_answerer(STORED / "models/pdc", reranker=STORED / "models/pdc")
