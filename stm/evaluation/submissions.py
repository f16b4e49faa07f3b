"""Scoring a submission in the challenge's form against a test set's right answers.

Those come from the challenge's TSV, or from a NOESIS file that has them.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, FiniteFloat

from dialogcore.errors import TurnpathError, first_few
from dialogcore.readers.common.delimited import read_delimited
from dialogcore.readers.json_input import Id, JsonObject
from dialogcore.readers.noesis import MAX_EXAMPLES, OfExample, by_example, read_examples
from dialogcore.reports.markdown import describe_baselines, describe_left_out
from dialogcore.storage.schemas import NONE
from stm.evaluation.metrics import describe_ranking, example_scores, mean_scores

_EXAMPLE = re.compile(r"example(_?id)?|id")
_ANSWER = re.compile(r".*(candidate|answer|correct)(?!.*(text|utterance)).*")


@dataclass
class RightAnswer:
    place: str
    ids: list[str]

    def among(self, candidates: Collection[str]) -> dict[str, str | None]:
        """Give each id as the candidates spell it, or None. The official scorer ignores case."""
        by_capitals = {name.upper(): name for name in candidates}
        return {
            name: name if name in candidates else by_capitals.get(name.upper()) for name in self.ids
        }

    def require_among(self, candidates: Collection[str], example: str, fix: str) -> None:
        for name, found in self.among(candidates).items():
            if found is None and name != NONE:
                raise TurnpathError(
                    f"{self.place}: the right answer {name} of example {example} is not among {fix}"
                )


def read_answers(path: Path) -> dict[str, RightAnswer]:
    is_json = ".json" in Path(path.name.lower()).suffixes[-2:] and path.suffix.lower() != ".tsv"
    answers: dict[str, RightAnswer] = {}
    for place, example, ids in _from_examples(path) if is_json else _from_lines(path):
        if example in answers:
            raise TurnpathError(
                f"{place}: example {example} already stands at {answers[example].place}. Keep "
                "one line, with commas between several right answers."
            )
        ids = list(dict.fromkeys(NONE if name.upper() == NONE else name for name in ids))
        if NONE in ids and len(ids) > 1:
            raise TurnpathError(f"{place}: example {example} has {NONE} and an answer. Keep one.")
        if len(answers) == MAX_EXAMPLES:
            raise TurnpathError(f"{place}: is past the limit of {MAX_EXAMPLES:,} examples.")
        answers[example] = RightAnswer(place, ids)
    if not answers:
        raise TurnpathError(
            f"{path}: has no answers. Expected lines of an example id, a tab, and candidate ids."
        )
    return answers


def require_same_examples(
    answers: Mapping[str, RightAnswer], examples: Collection[str], source: Path, other: Path
) -> None:
    """Refuse unless the answers from `source` and the examples from `other` have the same ids."""
    if left_out := [example for example in answers if example not in examples]:
        raise TurnpathError(
            f"{other}: leaves out {len(left_out):,} of the {len(answers):,} examples of {source}: "
            f"{first_few(left_out)}. Give files of the same test set, with every example."
        )
    if unknown := [example for example in examples if example not in answers]:
        raise TurnpathError(
            f"{source}: has no answer for {len(unknown):,} examples of {other}: "
            f"{first_few(unknown)}. Give files of the same test set, with every example."
        )


def require_in_pool(answers: Mapping[str, RightAnswer], ids: Collection[str], pool: Path) -> None:
    """Refuse right answers that are not among the `ids` of the file `pool`, in any letter case."""
    known = {name.upper() for name in ids}
    for example, answer in answers.items():
        found = [name for name in answer.ids if name.upper() in known]
        answer.require_among(found, example, f"the candidates of {pool}. Name this set's pool.")


def _from_examples(path: Path) -> Iterator[tuple[str, str, list[str]]]:
    for position, example in enumerate(read_examples(path, pooled=True)):
        place = f"{path}: [{position}]"
        if example.right_ids is None:
            raise TurnpathError(
                f"{place}: example {example.id} has no options-for-correct-answers. Give the "
                "test set's answers TSV."
            )
        yield place, example.id, sorted(example.right_ids) or [NONE]


def _from_lines(path: Path) -> Iterator[tuple[str, str, list[str]]]:
    table = read_delimited(path, lambda names: bool(_columns(names)), raw_tsv=True)
    header, columns = table.names, _columns(table.names) or (0, 1)
    # With no header, a title is a first row of one cell.
    rows = dropwhile(lambda row: not (header or "".join(row.cells[1:]).strip()), table.rows)
    for line, cells, _ in rows:
        place = f"{path}: line {line}"
        example, listed = (cells[n].strip() if n < len(cells) else "" for n in columns)
        if not example or not listed.strip(", "):
            raise TurnpathError(
                f"{place}: has no example id and candidate id. Write both, with a tab between; "
                f"the candidate is {NONE} if none is right."
            )
        if table.delimiter == "," and "".join(cells[len(header) or 3 :]).strip():
            raise TurnpathError(
                f"{place}: commas separate both the columns and the candidate ids, so the right "
                "answers can't be told from the text. Save the file tab-separated."
            )
        yield place, example, [name.strip() for name in listed.split(",") if name.strip()]


def _columns(names: Sequence[str]) -> tuple[int, int] | None:
    """Give the columns of the example's and the candidates' ids, if these names are a header."""
    ids, answers = (
        [n for n, name in enumerate(names) if own.fullmatch(name)] for own in (_EXAMPLE, _ANSWER)
    )
    # An answer's text may be "id" too, so a header names both columns or starts with this one.
    if ids and len(names) > 1 and (answers or not any(names[: ids[0]])):
        return ids[0], answers[0] if answers else ids[0] + 1
    return None


class _Entry(JsonObject):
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
