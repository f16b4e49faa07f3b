"""A model's path and answer at each turn of some dialogues, and what went wrong in them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from statistics import fmean

import polars as pl
import pyarrow as pa
from pycocoevalcap.rouge.rouge import Rouge

from dialogcore.replies import replies
from dialogcore.runtime.progress import with_progress
from dialogcore.text.cleanup import split_words
from pdc.config import SearchConfig
from pdc.data.dialogues import Dialogue, Features, answering_tables, gather_dialogues
from pdc.data.rows import Row
from pdc.explanation.dialogues import Record
from pdc.graph.paths import answered_turns
from pdc.graph.settings import GraphSettings
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel

MAX_ANSWERS = 1_000
"""The most turns of one dialogue that are answered."""
_TURNS_AT_ONCE = 192
LOW_ROUGE = 0.2
MISTAKES = {
    "short_path": "Path covers too little",
    "long_path": "Path is too long",
    "yes_no": "Yes and no are swapped",
    "low_rouge": f"ROUGE-L is under {LOW_ROUGE}",
    "cut": "Input was cut",
}
SORTS = {
    "-wrong_paths": "Most wrong paths",
    "rouge": "Lowest ROUGE-L",
    "-rouge": "Highest ROUGE-L",
}
"""The measures that dialogues can be sorted by. With a minus, the highest comes first."""


def add_predictions(
    records: Mapping[str, Record],
    tables: Mapping[str, pa.Table],
    model: SavedModel,
    videos: Mapping[str, Features],
) -> int:
    """Give each question a `prediction`, and count those past MAX_ANSWERS, which get none.

    In a very long dialogue, the questions nearest to the record's `turn` are answered.
    """
    config = model.network.config
    given = {name: tables[name] for name in answering_tables(config)}
    targets, left_out = [], 0
    for dialogue in gather_dialogues(given, config.captions):
        dialogue.video, opened = videos[dialogue.dialogue_id], records[dialogue.dialogue_id]["turn"]
        asked = [n for n, turn in enumerate(dialogue.turns, 1) if turn.question or not turn.answer]
        asked.sort(key=lambda number: abs(number - opened))
        targets += [(dialogue, number) for number in asked[:MAX_ANSWERS]]
        left_out += len(asked[MAX_ANSWERS:])
    # Turns with histories of like length then share a batch.
    targets.sort(key=lambda target: target[1])
    starts = range(0, len(targets), _TURNS_AT_ONCE)
    for start in with_progress(starts, len(starts), "answering"):
        rows = [_row(model, *target) for target in targets[start : start + _TURNS_AT_ONCE]]
        for answered in answer_rows(model, rows, SearchConfig()):
            row = answered.row
            cut = {"turn": row.skipped_turns, "text": row.texts_cut, "token": row.tokens_cut}
            records[row.dialogue.dialogue_id]["turns"][answered.path[0] - 1]["prediction"] = {
                "path": answered.path,
                "answer": answered.text,
                "cut": {name: count for name, count in cut.items() if count} or None,
            }
    return left_out


def _row(model: SavedModel, dialogue: Dialogue, number: int) -> Row:
    """Encode the dialogue as `turnpath answer` would if it ended with this turn's question."""
    *past, turn = dialogue.turns[:number]
    (row,) = model.rows(replace(dialogue, turns=[*past, replace(turn, answer=None)]), [number])
    return row


def add_mistakes(
    records: Mapping[str, Record], tables: Mapping[str, pa.Table], settings: GraphSettings
) -> None:
    """Score each turn's `prediction`, and fill in each record's `mistakes` and `measures`."""
    turns, links, edges = (pl.DataFrame(tables[name]) for name in ("turns", "links", "edges"))
    answered = answered_turns(turns, links, edges, settings.semantics)
    covers = {turn.key[1:]: turn.covers for turn in answered}
    paths = pl.DataFrame(tables["paths"]).group_by("dialogue_id", "turn").agg("path")
    ties = {(name, number): tied for name, number, tied in paths.iter_rows()}
    given = dict(zip(turns["dialogue_id", "turn"].rows(), replies(tables["turns"]), strict=True))
    for name, record in records.items():
        mistakes, scores = defaultdict(list), []
        for number, turn in enumerate(record["turns"], start=1):
            if not (prediction := turn.get("prediction")):
                continue
            found = ["cut"] if prediction["cut"] else []
            if turn["truth"]:
                path, tied = prediction["path"], ties[name, number]
                if path in tied:
                    _put_first(path, turn["truth"]["paths"])
                elif settings.is_weighted:
                    has_all = any(set(tie) <= set(path) for tie in tied)
                    found.append("long_path" if has_all else "short_path")
                else:
                    found += path_mistakes(path, turn["truth"], covers[name, number])
            if reference := _words(given[name, number] or ""):
                words = _words(prediction["answer"])
                scores.append(Rouge().calc_score([" ".join(words)], [" ".join(reference)]))
                prediction["rouge"] = round(scores[-1], 2)
                found += answer_mistakes(words, reference, scores[-1])
            for mistake in found:
                mistakes[mistake].append(number)
        wrong = sum(len(mistakes.get(kind, ())) for kind in ("short_path", "long_path"))
        record["mistakes"] = dict(mistakes)
        if scores:
            record["measures"] |= {"wrong_paths": wrong, "rouge": round(fmean(scores), 3)}


def path_mistakes(path: Sequence[int], truth: Record, covers: Mapping[int, int]) -> Iterator[str]:
    """Compare a path with the true ones by coverage and length, since not every tie is stored."""
    covered = reduce(or_, (covers.get(step, 0) for step in path)).bit_count()
    if covered < truth["covered"]:
        yield "short_path"
    elif covered == truth["covered"] and len(path) > len(truth["paths"][0]):
        yield "long_path"


def answer_mistakes(words: list[str], reference: list[str], rouge: float) -> Iterator[str]:
    if {*words[:1], reference[0]} == {"yes", "no"}:
        yield "yes_no"
    if rouge < LOW_ROUGE:
        yield "low_rouge"


def _put_first(path: list[int], paths: list[list[int]]) -> None:
    """Move the predicted path to the front of the tied paths, as the page draws the first."""
    paths[:] = [path, *(other for other in paths if other != path)][: len(paths)]


def _words(text: str) -> list[str]:
    """Give a text's lower-cased words without its punctuation."""
    return [word for word in split_words(text) if any(map(str.isalnum, word))]
