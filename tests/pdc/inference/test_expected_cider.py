import pytest
from pycocoevalcap.cider.cider_scorer import CiderScorer

from pdc.inference.expected_cider import DocumentFrequencies, expected_cider

ANSWERS = [
    "he sits on the sofa",
    "he sits on a chair and reads a book",
    "no he does not",
    "no no he sits on the floor",
    "she reads",
]


def test_it_equals_the_official_cider():
    scorer = CiderScorer()
    for reference in ANSWERS:
        scorer += ("no he sits on a sofa", [reference])
    frequencies = DocumentFrequencies.of(ANSWERS)
    found = [
        expected_cider(["no , he sits on a sofa ."], {reference: 1}, frequencies).popitem()[1]
        for reference in ANSWERS
    ]
    assert found == pytest.approx(scorer.compute_score()[1])


def test_references_count_by_their_weights():
    texts, alike = ["he sits on the sofa", "no she does not"], DocumentFrequencies()
    scores = expected_cider(texts, dict(zip(texts, (3, 1), strict=True)), alike)
    assert scores == pytest.approx(dict(zip(texts, (7.5, 2.5), strict=True)))


def test_an_answer_without_words_scores_zero():
    assert expected_cider(["."], {".": 1, "yes": 1}, DocumentFrequencies.of(ANSWERS)) == {".": 0}
