from types import SimpleNamespace

import pytest

from pdc.config import SearchConfig
from pdc.inference.choice import choose_answer
from pdc.inference.expected_cider import DocumentFrequencies
from pdc.inference.search import Decoded

MODEL = SimpleNamespace(text=" ".join, frequencies=DocumentFrequencies())
BEAMS = ["no", "he sits on a sofa", "he sits on a chair", "she sits on a sofa"]


@pytest.mark.parametrize(
    ("search", "samples", "chosen"),
    [
        (SearchConfig(), [], "no"),
        (SearchConfig(expected_cider=True), [], "he sits on a sofa"),
        (SearchConfig(expected_cider=True, consensus=1), ["on a chair"], "he sits on a chair"),
    ],
)
def test_the_answer_is_the_one_that_a_reranker_would_start_from(search, samples, chosen):
    beams, sampled = ([text.split() for text in texts] for texts in (BEAMS, samples))
    text, scores = choose_answer(MODEL, Decoded([1], beams, [-1, -2, -3, -4], sampled), search)
    assert text == chosen == max(scores, key=scores.get)
