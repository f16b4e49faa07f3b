"""Reading a result file and a references file, and pairing their answers by video."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from dialogcore.errors import TurnpathError, first_few
from dialogcore.readers.avsd import refuse_repeated_videos
from dialogcore.readers.json_input import MAX_TURNS, Id, JsonObject, Text, read_json
from dialogcore.transcripts import UNDISCLOSED


class _Answer(JsonObject):
    answer: Text | None = None
    turn: Any = None


class _Answered(JsonObject):
    image_id: Id
    dialog: list[_Answer] = Field(min_length=1, max_length=MAX_TURNS)


class _Result(JsonObject):
    dialogs: list[_Answered]
    model: Any = None


class _Image(JsonObject):
    id: str
    name: str


class _Annotation(JsonObject):
    image_id: str
    caption: Text


class _References(JsonObject):
    images: list[_Image] = Field(min_length=1)
    annotations: list[_Annotation]


class Pair(NamedTuple):
    answer: str
    references: list[str]


def read_pairs(result_path: Path, references_path: Path) -> tuple[list[Pair], dict[str, Any]]:
    """Give the pairs in the references' order, and what the result says of its model."""
    references = read_references(references_path)
    result = read_json(result_path, _Result, '{"dialogs": [{"image_id", "dialog": [{"answer"}]}]}')
    videos = [entry.image_id for entry in result.dialogs]
    refuse_repeated_videos(result_path, "dialogs", videos)
    for unmatched, cause in (
        (references.keys() - videos, f"has no answer for {{}} videos of {references_path}"),
        (videos - references.keys(), f"answers {{}} videos that are not in {references_path}"),
    ):
        if unmatched:
            raise TurnpathError(
                f"{result_path}: {cause.replace('{}', f'{len(unmatched):,}', 1)}: "
                f"{first_few(sorted(unmatched))}. Both files must cover the same test set."
            )
    answers = {}
    for position, entry in enumerate(result.dialogs):
        place = f"{result_path}: dialogs[{position}] (video {entry.image_id})"
        answers[entry.image_id] = _last_answer(entry, references[entry.image_id][0], place)
    pairs = [Pair(answers[video], texts) for video, (_, texts) in references.items()]
    return pairs, result.model if isinstance(result.model, dict) else {}


def _last_answer(entry: _Answered, wanted_turn: int, place: str) -> str:
    last = entry.dialog[-1]
    if last.answer is None or last.answer.strip().upper() == UNDISCLOSED:
        raise TurnpathError(f"{place}: the last turn has no answer. Give a file of results.")
    # Many results keep only the last turn. Ours number it, and have a path beside it.
    if len(entry.dialog) > 1:
        turn = len(entry.dialog)
    else:
        turn = last.turn if "path" in (last.model_extra or {}) and last.turn else wanted_turn
    if turn != wanted_turn:
        raise TurnpathError(
            f"{place}: answers turn {turn}, but the references are for turn {wanted_turn}. The "
            "DSTC7 and DSTC8 test sets ask about the same videos: check which references these are."
        )
    return last.answer


def read_references(path: Path) -> dict[str, tuple[int, list[str]]]:
    """Give, for each video, the number of the turn to answer and its reference answers."""
    expected = '{"images": [{"id", "name"}], "annotations": [{"image_id", "caption"}]}'
    content = read_json(path, _References, expected)
    ids = [image.id for image in content.images]
    refuse_repeated_videos(path, "images", ids)
    texts = defaultdict(list)
    for annotation in content.annotations:
        texts[annotation.image_id].append(annotation.caption)
    if stray := texts.keys() - ids:
        raise TurnpathError(
            f"{path}: annotations: image_id {first_few(sorted(stray))} is not among the images. "
            "Add it there, or remove its annotations."
        )
    entries = []
    for position, image in enumerate(content.images):
        place = f"{path}: images[{position}] ({image.name})"
        name = re.fullmatch(r"(.+)_([0-9]+)", image.name)
        if not name:
            raise TurnpathError(f"{place}: the name must be <video>_<turn, counted from 0>.")
        if not texts[image.id]:
            raise TurnpathError(f"{place}: has no annotation. Add a reference answer for it.")
        entries.append((name[1], (int(name[2]) + 1, texts[image.id])))
    refuse_repeated_videos(path, "images", [video for video, _ in entries])
    return dict(entries)
