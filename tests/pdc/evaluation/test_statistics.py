import random

import pytest

from dialogcore.reports.bootstrap import bootstrap
from pdc.evaluation.matching import Pair
from pdc.evaluation.scores import NAMES, score_pairs, scores_of, sufficient_statistics
from tests.pdc.support import WORDS

DRAW = random.Random(0)
REFERENCES = [
    [" ".join(DRAW.choices(WORDS, k=DRAW.randint(4, 9))) for _ in "ab"] for _ in range(80)
]


def system(right):
    """Short of a word, so that the brevity penalty counts."""
    return [
        Pair(texts[0][3:] if number < right else "wa wb wc", texts)
        for number, texts in enumerate(REFERENCES)
    ]


def test_statistics_give_the_official_scores_however_answers_are_grouped():
    official = score_pairs(system(40), "dstc8", meteor=False)
    del official["METEOR"]
    official.pop("unofficial", None)
    sums = sufficient_statistics(system(40), "dstc8", [number % 7 for number in range(80)])
    assert len(sums) == 7
    assert scores_of(sums.sum(0)).tolist() == pytest.approx(list(official.values()))


def test_pairing_shows_a_small_steady_gap_that_separate_intervals_hide():
    worse, better = (sufficient_statistics(system(right), "dstc8", range(80)) for right in (40, 47))
    found, base = (bootstrap(NAMES, own, worse, scores_of) for own in (better, worse))
    assert found["intervals"]["CIDEr"][0] < base["intervals"]["CIDEr"][1]
    low, high = found["gap_intervals"]["CIDEr"]
    assert 0 < low < found["gaps"]["CIDEr"] < high
    assert base["gap_intervals"]["CIDEr"] == [0, 0]
