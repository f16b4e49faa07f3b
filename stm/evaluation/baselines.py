"""The simplest ways to rank, to set beside STM on a corpus that has no published baseline."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from dialogcore.reports.bootstrap import against_baselines, group_sums
from stm.config import ModelConfig
from stm.data.examples import Corpus, RankingExample
from stm.evaluation.metrics import SCORE_NAMES, example_scores
from stm.inference.ranking import ensemble_scores
from stm.model.initialisation import new_model


def beside_baselines(
    by_example: Mapping[str, Sequence[float]], training: Corpus, test: Corpus
) -> dict[str, Any]:
    """Give a model's mean scores and intervals, and its paired gap to each baseline.

    `by_example` holds its scores on the examples of `test`, whose right answers must be known.
    """
    groups = [example.conversation for example in test.examples]
    own = group_sums([by_example[example.id] for example in test.examples], groups)
    tfidf = new_model(
        training, ModelConfig(name="tfidf", min_word_count=1), lambda words: np.zeros(0)
    )
    cosines, _ = ensemble_scores([tfidf], test)
    rows = {
        "TF-IDF cosine": list(map(_scores, test.examples, cosines)),
        "random order": [_expected_scores(len(example.options)) for example in test.examples],
    }
    theirs = {name: group_sums(scores, groups) for name, scores in rows.items()}
    figures = against_baselines(SCORE_NAMES, own, theirs)
    counts = {"examples": len(groups), "groups": len(own)}
    return figures.pop("scores") | counts | figures


def _scores(example: RankingExample, confidences: Sequence[float]) -> list[float]:
    assert example.right is not None
    return example_scores(np.array(confidences), example.right)


@cache
def _expected_scores(candidates: int) -> list[float]:
    """Give the mean over every rank that one right answer can have."""
    ranks = np.arange(candidates)
    return np.mean([example_scores(-ranks, ranks == rank) for rank in ranks], axis=0).tolist()
