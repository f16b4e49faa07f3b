"""Gathering a sheet's rows, each a turn or a message, into dialogues."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

from pydantic import FiniteFloat, StringConstraints

from dialogcore.errors import TurnpathError
from dialogcore.readers.chat import Message, add_messages, check_length
from dialogcore.readers.json_input import Id, Record, Text, validate
from dialogcore.readers.sheets import Sheet
from dialogcore.transcripts import Transcript, Turn, disclosed

_EXPECTED = "a dialogue's id in every row, text in its other cells, and a number in `turn`"
_Name = Annotated[Id, StringConstraints(strip_whitespace=True)]


class _Row(Record):
    dialogue_id: _Name
    turn: FiniteFloat = 0
    question: Text = ""
    answer: Text | None = None
    content: Text | None = None
    role: _Name = ""
    speaker: Text | None = None
    caption: Text | None = None
    summary: Text | None = None
    split: Text | None = None

    def message(self) -> Message:
        # Many sheets have "user" and "assistant" under the heading "speaker".
        role, name = (self.role, self.speaker) if self.role else (self.speaker or "", None)
        return Message.model_construct(role=role or "user", content=self.content, name=name)


_Placed = list[tuple[str, _Row]]


def gather_rows(path: Path, sheet: Sheet, counts: Counter[str]) -> list[Transcript]:
    """A dialogue's rows need not be adjacent. They keep their order, unless `turn` gives one."""
    by_dialogue: dict[str, _Placed] = defaultdict(list)
    required = [column for column in ("dialogue_id", "turn", "role") if column in sheet.columns]
    for place, cells in sheet.rows:
        given = {column: cell for column, cell in cells.items() if cell is not None}
        if blank := [column for column in required if column not in given]:
            raise TurnpathError(f"{path}: {place}: has no {blank[0]}. Fill it in on every row.")
        row = validate(f"{path}: {place}", given, _Row, _EXPECTED)
        by_dialogue[row.dialogue_id].append((place, row))

    dialogues, numbered = [], "turn" in sheet.columns
    for name, rows in by_dialogue.items():
        caption, summary, _ = (_shared(path, rows, key) for key in ("caption", "summary", "split"))
        dialogue, start = Transcript(name, [], caption, summary), f"{path}: {rows[0][0]}"
        rows.sort(key=lambda placed: placed[1].turn)
        if "question" in sheet.columns:
            dialogue.turns = _turns(path, rows, numbered)
            check_length(dialogue, start)
        else:
            add_messages(dialogue, _messages(rows, numbered), start, counts)
        dialogues.append(dialogue)
    return dialogues


def _turns(path: Path, rows: _Placed, numbered: bool) -> list[Turn]:
    first_seen: dict[float, str] = {}
    for place, row in rows:
        if numbered and first_seen.setdefault(row.turn, place) != place:
            raise TurnpathError(
                f"{path}: {place}: turn {row.turn:g} of dialogue {row.dialogue_id} already stands "
                f"at {first_seen[row.turn]}. Keep one, or give each its own number."
            )
        if not row.question and not row.answer:
            raise TurnpathError(
                f"{path}: {place}: has neither a question nor an answer. Remove the row, or, if "
                "it is the rest of the text above, put quotes around that text."
            )
    return [Turn(row.question, disclosed(row.answer), row.speaker) for _, row in rows]


def _messages(rows: _Placed, numbered: bool) -> list[Message]:
    by_turn: dict[float, list[Message]] = defaultdict(list)
    for _, row in rows:
        by_turn[row.turn].append(row.message())
    for turn in by_turn.values():
        # A question and its answer may share a number, and a sorted sheet may have swapped them.
        if numbered and len(turn) == 2:
            turn.sort(key=lambda message: message.answers)
    return [message for turn in by_turn.values() for message in turn]


def _shared(path: Path, rows: _Placed, column: str) -> str | None:
    """The one value that a dialogue has in a column. It may stand in one row or in all."""
    filled = [(place, row) for place, row in rows if getattr(row, column)]
    for place, row in filled:
        if getattr(row, column) != getattr(filled[0][1], column):
            raise TurnpathError(
                f"{path}: {place}: dialogue {row.dialogue_id} has another {column} at "
                f"{filled[0][0]}. Make them the same, or give each dialogue its own id."
            )
    return getattr(filled[0][1], column) if filled else None
