"""STM choosing among PDC's answers."""

from functools import partial

import pytest

import turnpath
from pdc.config import SearchConfig
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows
from pdc.inference.reranking import RerankedModel
from pdc.model.folder import SavedModel
from stm.data.negatives import with_fixed_negatives
from tests.pdc.support import VOCABULARY, random_dialogue, random_network
from tests.support import STORED, STORED_DIALOGUE
from turnpath.flows.stages.pdc.train_reranker import reply_corpus


def by_length(choices, sign=1):
    return [[sign * len(text) for text in candidates] for _, candidates in choices]


def test_a_context_ends_at_its_question():
    turns = [Turn(["who", "?"], ["a", "man"]), Turn(["where"], ["home"]), Turn(["why"], None)]
    dialogue = Dialogue("V", ["a", "room"], [], turns)
    corpus = reply_corpus([dialogue])
    assert [
        (e.id, [corpus.texts[n] for n in (*e.context, *e.options)]) for e in corpus.examples
    ] == [
        ("V", ["who ?", "a room", "a man"]),
        ("V", ["where", "a room", "a man", "who ?", "home"]),
    ]


@pytest.mark.parametrize(("weight", "expected"), [(0, "a"), (0.2, "bbb"), (9, "cccc")])
def test_the_best_weighted_sum_wins(weight, expected):
    beams = {"a": -1.0, "bbb": -1.3, "cccc": -2.0}
    model = RerankedModel(None, VOCABULARY, {}, {}, score=by_length)
    assert list(model.choose([(["q"], beams)], weight)) == [expected]


def test_a_reranker_chooses_among_the_beams_and_leaves_the_path():
    model = SavedModel(random_network(streams={}), VOCABULARY, {}, {})
    rows = [row for seed in range(4) for row in model.rows(random_dialogue(seed, 3, {}), [3])]
    answer = partial(answer_rows, rows=rows, search=SearchConfig(max_words=3, reranker_weight=1000))
    last = RerankedModel(**vars(model), score=lambda asked: [range(len(own)) for _, own in asked])
    for plain, reranked in zip(answer(model), answer(last), strict=True):
        assert list(plain.beams.values()) == sorted(plain.beams.values(), reverse=True)
        assert (plain.text, reranked.text) == (next(iter(plain.beams)), list(plain.beams)[4])
        assert plain.path == reranked.path


def test_wrong_replies_are_answers_of_other_dialogues():
    turns = [Turn(["question", str(n)], ["answer", str(n)]) for n in range(24)]
    given = [Dialogue(f"D{n}", [], [], turns[n : n + 2]) for n in range(0, 24, 2)]
    corpus = with_fixed_negatives(reply_corpus(given), 9)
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
