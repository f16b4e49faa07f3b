import re

import pytest

from dialogcore.errors import TurnpathError
from pdc.evaluation.overlap import token_f1
from turnpath.flows.experiments import evidence
from turnpath.flows.experiments.comparison import compare
from turnpath.flows.experiments.engine import make_request

LABELS = {("chat", 10): [2, 4], ("chat", 11): [2], ("chat", 12): [7], ("chat", 14): [1]}


def result(*answers):
    turns = [
        {"turn": n, "answer": text, "reference": "red violin", "path": [n, 2], "tokens_read": 8 * n}
        for n, text in enumerate(answers, start=10)
    ]
    unanswerable = {"turn": 14, "answer": "x", "reference": None, "path": [14], "tokens_read": 1}
    return {"dialogs": [{"image_id": "chat", "dialog": [*turns, unanswerable]}]}


@pytest.mark.parametrize(
    ("answer", "score"), [("The Red violin.", 1), ("violin violin", 0.5), ("red", 2 / 3), ("", 0)]
)
def test_token_f1_counts_words_without_case_punctuation_or_articles(answer, score):
    assert token_f1(answer, "a red violin") == pytest.approx(score)


def test_only_questions_with_an_answer_and_evidence_count_and_group_by_their_first_evidence():
    measured = evidence.measure(result("red violin", "red", "no", "unlabelled"), LABELS)
    expected = {"token F1": 5 / 9, "path F1": 5 / 9, "tokens read": 88, "questions": 3}
    assert measured.scores == pytest.approx(expected)
    assert measured.statistics[:, -1].tolist() == [2, 1]
    with pytest.raises(TurnpathError, match="needs side questions with an answer and labelled"):
        evidence.measure(result("red"), {})


@pytest.mark.usefixtures("unbuilt")
def test_a_row_shows_its_gap_to_each_baseline_that_was_built():
    request = make_request("pdc-long", seeds="2")
    said = {"last": "no", "bm25": "red", "learned": "red violin"}
    runs = {r: [{"test": evidence.measure(result(*[a] * 3), LABELS)}] * 2 for r, a in said.items()}
    text = evidence.render(request, compare(request, runs))
    assert re.search(r"learned paths +\| 1.000 .*\| \+0.333 \(.*\| \+1.000 \(", text)
    assert "minus bm25" in text and "minus selected" not in text
