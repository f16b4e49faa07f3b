"""The labels of Molweni, TREC CAsT 2020, LoCoMo, BEAM and QMSum, from their published records."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.storage.schemas import EVIDENCE
from dialogcore.transcripts import Transcript, Turn

Record = TypeVar("Record")
_LOCOMO_CATEGORIES = {"1": "multi-hop", "2": "temporal", "3": "open-domain", "4": "single-hop"}
_MEETINGS = {"academic": r"B[a-z]{2}\d", "product": r"[EIT]S\d"}


@dataclass
class Labelled:
    turns: list[Turn]
    needs: dict[int, set[int]] = field(default_factory=dict)
    """For a turn, the earlier turns that it depends on. All count from 0."""


@dataclass
class Question:
    text: str
    answer: str | None
    evidence: set[int]
    category: str
    group: object
    """Shared by the questions of a conversation that an interval resamples together."""


@dataclass
class Memory:
    """A long conversation, and the questions that are asked after it."""

    turns: list[Turn]
    questions: list[Question]


class _Edu(BaseModel):
    speaker: str
    text: str


class _Relation(BaseModel):
    x: int
    y: int


class _Molweni(BaseModel):
    edus: list[_Edu]
    relations: list[_Relation]


class _CastTurn(BaseModel):
    number: int
    raw_utterance: str
    query_turn_dependence: list[int] = []


class _Cast(BaseModel):
    turn: list[_CastTurn]


def read_molweni(path: Path) -> list[Labelled]:
    dialogues = [
        _labelled(
            [Turn(edu.text, speaker=edu.speaker) for edu in record.edus],
            [(relation.y, relation.x) for relation in record.relations],
        )
        for record in _read(path, list[_Molweni], "Molweni")
    ]
    return _at_least(1, [one for one in dialogues if one.needs], path)


def read_cast(path: Path) -> list[Labelled]:
    topics = [
        _labelled(
            [Turn(turn.raw_utterance) for turn in record.turn],
            [
                (t.number - 1, earlier - 1)
                for t in record.turn
                for earlier in t.query_turn_dependence
            ],
        )
        for record in _read(path, list[_Cast], "TREC CAsT 2020")
    ]
    # Cross-validation needs one topic to fit to and one to score.
    return _at_least(2, [one for one in topics if one.needs], path)


def read_memories(name: str, path: Path) -> list[Memory]:
    """Read "locomo", "beam" or "qmsum", and keep the side questions that are scored."""
    memories = [
        Memory(dialogue.messages, list(scored_questions(name, dialogue).values()))
        for dialogue in read_dialogue_file(path, Counter())
    ]
    return _at_least(1, [one for one in memories if one.questions], path)


def scored_questions(name: str, dialogue: Transcript) -> dict[int, Question]:
    """Give, by turn, the side questions that have some message as their evidence."""
    found = {}
    for number, turn in enumerate(dialogue.turns, start=1):
        rows = {n - 1 for n in json.loads(turn.columns.get(EVIDENCE, "[]"))}
        if not (turn.is_side and rows):
            continue
        category, group = _kind(name, dialogue, turn, min(rows))
        if category:
            found[number] = Question(turn.question, turn.answer, rows, category, group)
    return found


def _kind(name: str, dialogue: Transcript, asked: Turn, first: int) -> tuple[str | None, object]:
    """Give a question's category and group, from the row of its first evidence."""
    if name == "locomo":
        # Category 5 asks about what was never said. Three conversations are too few to resample.
        category = _LOCOMO_CATEGORIES.get(asked.columns.get("category", ""))
        return category, dialogue.turns[first].columns.get("session")
    if name == "beam":
        return asked.columns.get("ability", "").replace("_", " "), first
    kinds = (kind for kind, start in _MEETINGS.items() if re.match(start, dialogue.id))
    return next(kinds, "committee"), None


def _at_least(needed: int, labelled: list[Record], path: Path) -> list[Record]:
    if len(labelled) < needed:
        raise TurnpathError(
            f"{path}: has {len(labelled)} dialogues with labels, and scoring needs {needed} or "
            "more. Give the published file."
        )
    return labelled


def _labelled(turns: list[Turn], pairs: list[tuple[int, int]]) -> Labelled:
    dialogue = Labelled(turns)
    for later, earlier in pairs:
        if 0 <= earlier < later < len(turns):
            dialogue.needs.setdefault(later, set()).add(earlier)
    return dialogue


def _read(path: Path, kind: type[Record], name: str) -> Record:
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step!r}]" for step in first["loc"])
        raise TurnpathError(
            f"{path}: {place + ': ' if place else ''}{first['msg']}. Give {name}'s records in "
            "their published form."
        ) from None
