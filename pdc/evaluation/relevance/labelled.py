"""Molweni, TREC CAsT 2020 and LoCoMo, read from their published records."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from dialogcore.errors import TurnpathError
from dialogcore.transcripts import Turn

Record = TypeVar("Record")


@dataclass
class Labelled:
    turns: list[Turn]
    needs: dict[int, set[int]] = field(default_factory=dict)
    """For a turn, the earlier turns that it depends on. All count from 0."""


@dataclass
class Question:
    text: str
    answer: str
    evidence: set[int]


@dataclass
class Memory:
    """A long conversation, and the questions that are asked after it."""

    turns: list[Turn]
    sessions: list[int]
    """For each turn, the number of its session."""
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


class _LocomoMessage(_Edu):
    dia_id: str


class _LocomoQuestion(BaseModel):
    question: str
    answer: str | int | float = ""
    evidence: list[str]
    category: int


class _Locomo(BaseModel):
    conversation: dict[str, str | list[_LocomoMessage]]
    qa: list[_LocomoQuestion]


def read_molweni(path: Path) -> list[Labelled]:
    dialogues = [
        _labelled(
            [Turn(edu.text, speaker=edu.speaker) for edu in record.edus],
            [(relation.y, relation.x) for relation in record.relations],
        )
        for record in _records(path, _Molweni, "Molweni")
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
        for record in _records(path, _Cast, "TREC CAsT 2020")
    ]
    # Cross-validation needs one topic to fit to and one to score.
    return _at_least(2, [one for one in topics if one.needs], path)


def read_locomo(path: Path) -> list[Memory]:
    """Keep the questions of categories 1 to 4 that have some message as their evidence."""
    memories = []
    for record in _records(path, _Locomo, "LoCoMo"):
        sessions = {
            int(found[1]): messages
            for name, messages in record.conversation.items()
            if (found := re.fullmatch(r"session_(\d+)", name)) and isinstance(messages, list)
        }
        said = [(number, message) for number in sorted(sessions) for message in sessions[number]]
        rows = {message.dia_id: row for row, (_, message) in enumerate(said)}
        questions = [
            Question(asked.question, str(asked.answer), evidence)
            for asked in record.qa
            if asked.category <= 4 and (evidence := {rows[i] for i in asked.evidence if i in rows})
        ]
        turns = [Turn(message.text, speaker=message.speaker) for _, message in said]
        memories.append(Memory(turns, [number for number, _ in said], questions))
    return _at_least(1, [one for one in memories if one.questions], path)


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


def _records(path: Path, record: type[Record], name: str) -> list[Record]:
    adapter: TypeAdapter[Any] = TypeAdapter(list[record])  # type: ignore[valid-type]
    try:
        return adapter.validate_json(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step!r}]" for step in first["loc"])
        raise TurnpathError(
            f"{path}: {place + ': ' if place else ''}{first['msg']}. Give {name}'s records in "
            "their published form."
        ) from None
