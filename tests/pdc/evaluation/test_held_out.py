import pytest

from pdc.evaluation.display import describe_scores
from pdc.evaluation.held_out import baseline_answers, score_held_out

TRAINING = [("Where is the lamp?", "On the desk."), ("Who called?", "Nobody."), ("Why?", "Nobody.")]


def test_baselines_answer_from_the_training_pairs():
    assert baseline_answers(TRAINING, ["where is my LAMP", "zebra"]) == {
        "answer of the nearest training question": ["On the desk.", "Nobody."],
        "most common training answer": ["Nobody.", "Nobody."],
    }


def result(*references):
    turns = (
        {"question": "Why?", "answer": "it isn 't very late .", "reference": r} for r in references
    )
    entries = [
        {"image_id": str(number), "group": str(number), "dialog": [{"turn": 1, **turn}]}
        for number, turn in enumerate(turns)
    ]
    return {"model": {}, "search": {"max_words": 3}, "dialogs": entries}


def test_a_typed_reference_equals_the_split_answer_and_open_turns_are_left_out(monkeypatch):
    monkeypatch.setenv("PATH", "")
    scores = score_held_out(result("It isn't very late.", "It isn't very late!", None), TRAINING)
    assert (scores["turns"], scores["Bleu_4"]) == (2, pytest.approx(1))
    assert scores["baselines"]["most common training answer"]["gaps"]["ROUGE_L"] == 1
    for words in ("not comparable", "too few to trust", "pdc.search.max_words is 3"):
        assert words in describe_scores(scores)
    assert "no turn has a reply" in describe_scores(score_held_out(result(None), TRAINING))
