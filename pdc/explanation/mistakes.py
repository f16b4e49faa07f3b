"""The scores of a model's answers, and the mistakes in its answers and paths."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from statistics import fmean
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from pycocoevalcap.rouge.rouge import Rouge

from dialogcore.replies import replies
from dialogcore.text.cleanup import split_words
from pdc.evaluation.overlap import token_f1
from pdc.explanation.dialogues import Record
from pdc.graph.paths import answered_turns
from pdc.graph.settings import GraphSettings
from pdc.model.folder import SavedModel

LOW_SCORE = 0.2
TURN_SORTS = {"answer": "Worst answers first", "-answer": "Best answers first"}
_PATH_MISTAKES = {"short_path": "Path covers too little", "long_path": "Path is too long"}


class Metric(NamedTuple):
    name: str
    score: Callable[[str, str], float]
    """Scores an answer against its reference, from 0 to 1."""


def metric_of(model: SavedModel) -> Metric:
    """Give token F1 for a model that writes as its corpus does, and ROUGE-L for AVSD's form."""
    keeps_text = model.network.config.keeps_text
    return Metric("F1", token_f1) if keeps_text else Metric("ROUGE-L", _rouge_l)


def mistake_titles(metric: Metric, has_paths: bool) -> dict[str, str]:
    return {
        **(_PATH_MISTAKES if has_paths else {}),
        "yes_no": "Yes and no are swapped",
        "low_score": f"{metric.name} is under {LOW_SCORE}",
        "cut": "Input was cut",
    }


def dialogue_sorts(metric: Metric, has_paths: bool) -> dict[str, str]:
    return {
        **({"-wrong_paths": "Most wrong paths"} if has_paths else {}),
        "score": f"Lowest mean {metric.name}",
        "-score": f"Highest mean {metric.name}",
    }


def add_mistakes(
    records: Mapping[str, Record],
    tables: Mapping[str, pa.Table],
    settings: GraphSettings,
    metric: Metric,
) -> None:
    """Score each turn's `prediction`, and fill in each record's `mistakes` and `measures`."""
    turns, links, edges = (pl.DataFrame(tables[name]) for name in ("turns", "links", "edges"))
    answered = answered_turns(turns, links, edges, settings.semantics)
    covers = {turn.key[1:]: turn.covers for turn in answered}
    paths = pl.DataFrame(tables["paths"]).group_by("dialogue_id", "turn").agg("path")
    ties = {(name, number): tied for name, number, tied in paths.iter_rows()}
    given = dict(zip(turns["dialogue_id", "turn"].rows(), replies(tables["turns"]), strict=True))
    for name, record in records.items():
        mistakes, scores, paths_compared = defaultdict(list), [], 0
        for number, turn in enumerate(record["turns"], start=1):
            if not (prediction := turn.get("prediction")):
                continue
            found = ["cut"] if prediction["cut"] else []
            if turn["truth"] and prediction["path"]:
                paths_compared += 1
                path, tied = prediction["path"], ties[name, number]
                if path in tied:
                    _put_first(path, turn["truth"]["paths"])
                elif settings.is_weighted:
                    has_all = any(set(tie) <= set(path) for tie in tied)
                    found.append("long_path" if has_all else "short_path")
                else:
                    found += path_mistakes(path, turn["truth"], covers[name, number])
            if _words(reference := given[name, number] or ""):
                scores.append(metric.score(prediction["answer"], reference))
                prediction["score"] = round(scores[-1], 3)
                found += answer_mistakes(prediction["answer"], reference, scores[-1])
            for mistake in found:
                mistakes[mistake].append(number)
        wrong = sum(len(mistakes.get(kind, ())) for kind in _PATH_MISTAKES)
        record["mistakes"] = dict(mistakes)
        if paths_compared:
            record["measures"]["wrong_paths"] = wrong
        if scores:
            record["measures"]["score"] = round(fmean(scores), 3)


def path_mistakes(path: Sequence[int], truth: Record, covers: Mapping[int, int]) -> Iterator[str]:
    """Compare a path with the true ones by coverage and length, since not every tie is stored."""
    covered = reduce(or_, (covers.get(step, 0) for step in path)).bit_count()
    if covered < truth["covered"]:
        yield "short_path"
    elif covered == truth["covered"] and len(path) > len(truth["paths"][0]):
        yield "long_path"


def answer_mistakes(answer: str, reference: str, score: float) -> Iterator[str]:
    if {*_words(answer)[:1], *_words(reference)[:1]} == {"yes", "no"}:
        yield "yes_no"
    if score < LOW_SCORE:
        yield "low_score"


def _put_first(path: list[int], paths: list[list[int]]) -> None:
    """Move the predicted path to the front of the tied paths, as the page draws the first."""
    paths[:] = [path, *(other for other in paths if other != path)][: len(paths)]


def _words(text: str) -> list[str]:
    """Give a text's lower-cased words without its punctuation."""
    return [word for word in split_words(text) if any(map(str.isalnum, word))]


def _rouge_l(answer: str, reference: str) -> float:
    return Rouge().calc_score([" ".join(_words(answer))], [" ".join(_words(reference))])
