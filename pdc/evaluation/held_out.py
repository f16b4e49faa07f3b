"""Scoring answers against the held-out replies themselves, beside the simplest ways to answer."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dialogcore.reports.bootstrap import against_baselines
from dialogcore.text.cleanup import split_words
from dialogcore.text.tfidf import TfIdfIndex
from pdc.evaluation.matching import Pair
from pdc.evaluation.scores import (
    NAMES,
    VALIDATION_PROTOCOL,
    score_pairs,
    scores_of,
    sufficient_statistics,
)

_ONE_REFERENCE = (
    "one for each answer, so these scores are not comparable with AVSD's, which have six"
)
# Every test question is compared with each of these, so their number is bounded.
MAX_INDEXED = 50_000


@dataclass
class HeldOutTurns:
    """The turns of a result file that have a reference with words."""

    questions: list[str]
    answers: list[str]
    references: list[str]
    groups: list[str]
    ids: list[tuple[str, int]]
    """Each one's dialogue and turn number."""

    @classmethod
    def of(cls, result: Mapping[str, Any]) -> "HeldOutTurns":
        turns: list[tuple[Any, ...]] = [
            (t["question"], t["answer"], t["reference"], e["group"], (e["image_id"], t["turn"]))
            for e in result["dialogs"]
            for t in e["dialog"]
            if re.search(r"\w", t["reference"] or "")
        ]
        return cls(*([turn[column] for turn in turns] for column in range(5)))

    def pairs(self, answers: Sequence[str]) -> list[Pair]:
        """Pair answers with references, both lower-cased and split as the model writes them."""
        both = zip(answers, self.references, strict=True)
        return [Pair(_tokenised(answer), [_tokenised(reference)]) for answer, reference in both]

    def statistics(self, answers: Sequence[str]) -> np.ndarray:
        return sufficient_statistics(self.pairs(answers), VALIDATION_PROTOCOL, self.groups)


def score_held_out(
    result: Mapping[str, Any], training: Sequence[tuple[str, str]]
) -> dict[str, Any]:
    """Give a result's scores and intervals, and its paired gap to each baseline.

    `training` holds the (question, answer) pairs from which the baselines answer.
    """
    turns = HeldOutTurns.of(result)
    if not turns.answers:
        return {"turns": 0}
    own = turns.statistics(turns.answers)
    baselines = baseline_answers(training, turns.questions)
    theirs = {name: turns.statistics(answers) for name, answers in baselines.items()}
    figures = against_baselines(NAMES, own, theirs, scores_of)
    scores = score_pairs(turns.pairs(turns.answers), VALIDATION_PROTOCOL)
    scores |= {"turns": len(turns.answers), "groups": len(own), "references": _ONE_REFERENCE}
    length = np.median([len(split_words(reference)) for reference in turns.references])
    most = result["search"]["max_words"]
    if length > most:
        scores["short_answers"] = (
            f"the median reference has {length:.0f} words, and pdc.search.max_words is {most}"
        )
    del figures["scores"]
    return scores | figures | {"model": result["model"]}


def _tokenised(text: str) -> str:
    return " ".join(split_words(text))


def baseline_answers(
    training: Sequence[tuple[str, str]], questions: Sequence[str]
) -> dict[str, list[str]]:
    """Give each baseline's answers to the questions, from (question, answer) training pairs."""
    ((most_common, _),) = Counter(answer for _, answer in training).most_common(1)
    indexed = training[:: len(training) // MAX_INDEXED + 1]
    index = TfIdfIndex([split_words(question) for question, _ in indexed])
    cosines = (index.cosines([split_words(question)])[0] for question in questions)
    return {
        "answer of the nearest training question": [
            indexed[row.argmax()][1] if row.any() else most_common for row in cosines
        ],
        "most common training answer": [most_common] * len(questions),
    }
