from math import hypot, log

import numpy as np
import pytest
import torch

from dialogcore.text.tfidf import TfIdfIndex, term_weights


def test_cosines_follow_the_formula():
    index = TfIdfIndex([["red", "red", "cup"], ["cup"], []])
    red, cup = log(5 / 2), log(5 / 3)
    twice_red = (1 + log(2)) * red
    expected = [[cup / hypot(twice_red, cup), 1, 0], [0, 0, 0]]
    assert index.cosines([["cup", "zebra"], ["zebra"]]) == pytest.approx(np.array(expected))


def test_documents_without_words_match_nothing():
    assert TfIdfIndex([[]]).cosines([["cup"]]).tolist() == [[0]]


def test_arrays_and_tensors_get_the_same_weights():
    counts, idf, expected = [0.0, 1.0, 3.0], [2.0, 2.0, 0.5], [0, 2, (1 + log(3)) / 2]
    assert term_weights(np.array(counts), np.array(idf)).tolist() == pytest.approx(expected)
    weights = term_weights(torch.tensor(counts), torch.tensor(idf), torch.log)
    assert weights.tolist() == pytest.approx(expected)
