"""Scoring a submission in the challenge's form against the right answers, and reporting it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, FiniteFloat

from dialogcore.errors import TurnpathError
from dialogcore.readers.json_input import Id, Record
from dialogcore.readers.noesis import OfExample, by_example
from dialogcore.reports.markdown import describe_baselines, describe_left_out
from dialogcore.storage.schemas import NONE
from stm.evaluation.answers import RightAnswer, read_answers, require_same_examples
from stm.evaluation.metrics import describe_ranking, example_scores, mean_scores


class _Entry(Record):
    id: Id = Field(alias="candidate-id")
    confidence: FiniteFloat


class _Ranking(OfExample):
    entries: list[_Entry] = Field(alias="candidate-ranking", min_length=1)


def score_submission(submission: Path, answers: Path, partial: bool = False) -> dict[str, float]:
    return mean_scores(list(scores_by_example(submission, answers, partial).values()))


def scores_by_example(
    submission: Path, answers_file: Path, partial: bool = False
) -> dict[str, list[float]]:
    """Give each example's scores. With `partial`, an unranked right answer counts as a miss."""
    answers = read_answers(answers_file)
    expected = '[{"example-id", "candidate-ranking": [{"candidate-id", "confidence"}]}]'
    ranked, scores = dict[str, None](), {}
    for place, ranking in by_example(submission, _Ranking, expected):
        ranked[ranking.id] = None
        if ranking.id in answers:
            scores[ranking.id] = _score(ranking, answers[ranking.id], place, partial)
    require_same_examples(answers, ranked, answers_file, submission)
    return scores


def _score(ranking: _Ranking, answer: RightAnswer, place: str, partial: bool) -> list[float]:
    confidences: dict[str, float] = {}
    for entry in ranking.entries:
        name = NONE if entry.id.upper() == NONE else entry.id
        if name in confidences:
            raise TurnpathError(f"{place}: candidate {name} is ranked twice. Keep one.")
        confidences[name] = entry.confidence
    if not partial:
        fix = (
            f"the candidates ranked in {place}. If the submission holds only each example's best "
            "candidates, `turnpath score-ranking --partial` counts this as a miss."
        )
        answer.require_among(confidences, ranking.id, fix)
    found = list(answer.among(confidences).values())
    right = np.array([name in found for name in confidences])
    return example_scores(np.array(list(confidences.values())), right, found.count(None))


def describe_with_baselines(scores: Mapping[str, Any]) -> str:
    """Give the scores and, if they are of mined examples, their candidates and baselines."""
    lines = [describe_ranking(scores), *describe_baselines(scores, ("R@1", "MRR"))]
    if "candidates" in scores:
        lines.append(
            f"  {scores['examples']:,} examples, with {scores['candidates']} candidates each"
        )
    return "\n".join([*lines, *describe_left_out(scores)])
