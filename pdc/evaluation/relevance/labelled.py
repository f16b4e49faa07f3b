"""Molweni, TREC CAsT 2020, LoCoMo, BEAM and QMSum, read from their published records."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from dialogcore.errors import TurnpathError
from dialogcore.transcripts import Turn

Record = TypeVar("Record")
_LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_MEETINGS = {"academic": r"B[a-z]{2}\d", "product": r"[EIT]S\d"}
_GENERATOR_MARK = re.compile(r" ?->-> \S*\s*$")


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


class _BeamMessage(BaseModel):
    id: int
    role: str
    content: str


class _BeamBatch(BaseModel):
    turns: list[list[_BeamMessage]]


class _BeamQuestion(BaseModel):
    question: str
    source_chat_ids: list[int | list[int]] | dict[str, int | list[int]] | None = None


class _Utterance(BaseModel):
    speaker: str
    content: str


class _QmsumQuery(BaseModel):
    query: str
    answer: str = ""
    relevant_text_span: list[tuple[int, int]]


class _Qmsum(BaseModel):
    meeting_transcripts: list[_Utterance]
    specific_query_list: list[_QmsumQuery]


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


def read_locomo(path: Path) -> list[Memory]:
    """Keep the questions of categories 1 to 4 that have some message as their evidence."""
    memories = []
    for record in _read(path, list[_Locomo], "LoCoMo"):
        sessions = {
            int(named[1]): messages
            for name, messages in record.conversation.items()
            if (named := re.fullmatch(r"session_(\d+)", name)) and isinstance(messages, list)
        }
        said = [(number, message) for number in sorted(sessions) for message in sessions[number]]
        rows = {message.dia_id: row for row, (_, message) in enumerate(said)}
        questions = [
            # Three conversations are too few to resample, so questions go together by session.
            Question(asked.question, str(asked.answer), found, category, said[min(found)][0])
            for asked in record.qa
            if (category := _LOCOMO_CATEGORIES.get(asked.category))
            and (found := {rows[i] for i in asked.evidence if i in rows})
        ]
        turns = [Turn(message.text, speaker=message.speaker) for _, message in said]
        memories.append(Memory(turns, questions))
    return _at_least(1, [one for one in memories if one.questions], path)


def read_beam(folder: Path) -> list[Memory]:
    """Read a folder of chats. A turn is a user's message with its answer."""
    memories = []
    for chat in sorted(folder.glob("*/chat.json")):
        turns: list[Turn] = []
        rows = {}
        batches = _read(chat, list[_BeamBatch], "BEAM")
        for message in (m for batch in batches for exchange in batch.turns for m in exchange):
            text = _GENERATOR_MARK.sub("", message.content)
            if message.role == "user" or not turns:
                turns.append(Turn(text))
            else:
                turns[-1].answer = "\n".join(filter(None, (turns[-1].answer, text)))
            rows[message.id] = len(turns) - 1
        probing = chat.parent / "probing_questions/probing_questions.json"
        questions = [
            Question(one.question, "", found, category.replace("_", " "), min(found))
            for category, asked in _read(probing, dict[str, list[_BeamQuestion]], "BEAM").items()
            for one in asked
            if (found := {rows[i] for i in _flattened(one.source_chat_ids) if i in rows})
        ]
        memories.append(Memory(turns, questions))
    return _at_least(1, [one for one in memories if one.questions], folder)


def _flattened(ids: Any) -> list[int]:
    if isinstance(ids, int):
        return [ids]
    return [
        i for one in (ids.values() if isinstance(ids, dict) else ids or ()) for i in _flattened(one)
    ]


def read_qmsum(folder: Path) -> list[Memory]:
    """Read a folder of meetings, with their specific queries. A category is a kind of meeting."""
    memories = []
    for path in sorted(folder.glob("*.json")):
        meeting = _read(path, _Qmsum, "QMSum")
        kind = next((k for k, name in _MEETINGS.items() if re.match(name, path.stem)), "committee")
        questions = [
            Question(one.query, one.answer, found, kind, None)
            for one in meeting.specific_query_list
            if (found := {row for a, b in one.relevant_text_span for row in range(a, b + 1)})
        ]
        turns = [Turn(one.content, speaker=one.speaker) for one in meeting.meeting_transcripts]
        memories.append(Memory(turns, questions))
    return _at_least(1, [one for one in memories if one.questions and one.turns], folder)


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
