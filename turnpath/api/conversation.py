"""A conversation that grows a message at a time, and says which of its turns a message needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.pairing import sort_key
from dialogcore.readers.common.source import BadRecord
from dialogcore.storage.schemas import SIGNALS
from dialogcore.transcripts import Turn
from pdc.graph.settings import GraphSettings
from pdc.relevance.history import Query
from pdc.relevance.live import SPLIT, LiveDialogue
from pdc.relevance.reasons import reasons
from pdc.relevance.scoring import Ranking, rank
from pdc.relevance.selection import SHORTLIST, ContextBuilder, Messages, path_of
from pdc.relevance.stored import EMBEDDINGS, load_dialogue, stored_dialogues, write_dialogue
from turnpath.api.given import read_given
from turnpath.api.graphs import publish_tables, scratch_in

Time = date | str | float
"""A `datetime` or `date`, ISO 8601 text, or Unix time. Without a time zone it is taken as UTC."""
_MILLISECONDS_FROM = 1e11


@dataclass(frozen=True)
class RelevantTurn:
    turn: int
    score: float
    reasons: list[str]
    """Why it was chosen, strongest first. Each starts with the name of its signal."""
    parts: dict[str, float]
    """Each signal's part of the score."""
    text: str
    answer: str | None
    speaker: str | None
    timestamp: str | None = None


class Conversation:
    """Ranks its turns as the `relevance` table does. Use each one from one thread at a time."""

    def __init__(self, settings: GraphSettings | None = None) -> None:
        if not isinstance(settings, GraphSettings | None):
            raise TurnpathError(
                f"settings: {settings!r:.60} is no GraphSettings. Give turns to `add` or `extend`."
            )
        self._dialogue = LiveDialogue(settings or GraphSettings())

    @classmethod
    def load(
        cls, folder: str | Path, dialogue_id: str | None = None, split: str | None = None
    ) -> Self:
        """Open what `save` wrote, or a dialogue of any tables folder, with its stored settings."""
        chat = cls.__new__(cls)
        chat._dialogue = load_dialogue(Path(folder), dialogue_id, split)
        chat._dialogue.history()
        return chat

    def save(self, folder: str | Path) -> None:
        """Write a tables folder. An interruption leaves its old content or the new, whole."""
        out = Path(folder)
        with scratch_in(out) as scratch:
            is_filled = any((out / "dialogues").glob("*.parquet"))
            if is_filled and stored_dialogues(out)["split"].to_list() != [SPLIT]:
                raise TurnpathError(
                    f"{out}: holds tables that `save` didn't write, which would be replaced. "
                    "Save to a folder of its own."
                )
            write_dialogue(self._dialogue, scratch)
            is_needed = self._dialogue.embeddings or (out / EMBEDDINGS).exists()
            publish_tables(scratch, out, others=[EMBEDDINGS] if is_needed else [])

    def __len__(self) -> int:
        return len(self._dialogue.exchanges)

    def add(
        self,
        text: str,
        speaker: str | None = None,
        answer: str | None = None,
        timestamp: Time | None = None,
    ) -> int:
        """Add a message, or a question with its answer, as the next turn, and give its number."""
        turn = _turn(text, speaker, answer)
        if timestamp is not None:
            _seconds(stamp := _as_text(timestamp), "timestamp")
            turn.columns["timestamp"] = stamp
        return self._dialogue.extend([turn])

    def extend(self, dialogue: Sequence[tuple[str, str | None] | Mapping[str, Any]]) -> int:
        """Add (question, answer) pairs or chat messages, and give the number of the last turn."""
        turns = read_given({"conversation": dialogue})[0].turns if dialogue else []
        if any(turn.is_side for turn in turns):
            raise TurnpathError(
                "dialogue: has side questions, which are no turns to add. Give its messages alone, "
                "and ask each question with `path`, `relevant` or `context`."
            )
        earlier = self._dialogue.turns
        if turns and not turns[0].question and earlier and earlier[-1].answer is None:
            raise TurnpathError(
                f"dialogue: starts with an answer, but turn {len(earlier)} is already added "
                "without one. Add a question and its answer in one call, or use `set_answer`."
            )
        return self._dialogue.extend(turns)

    def set_answer(self, turn: int, text: str) -> None:
        """Give a turn its answer, in place of any that it had."""
        self._dialogue.set_answer(self._existing(turn), _turn(text, None, None).question)

    def remove(self, turn: int) -> None:
        """Forget a turn, so that no later result or save has its text. The others keep numbers."""
        self._dialogue.remove(self._existing(turn))

    def relevant(
        self,
        text: str,
        speaker: str | None = None,
        k: int | None = None,
        after: Time | None = None,
        before: Time | None = None,
    ) -> list[RelevantTurn]:
        """Give the `k` turns that the message would most need if it came next, best first.

        Nothing is added. `k` is by default the setting `max_relevant`, which is 10. With `after` or
        `before`, only turns stamped from `after` up to but not including `before` are given.
        """
        k = self._dialogue.settings.max_relevant if k is None else k
        if not isinstance(k, Integral) or k < 1:
            raise TurnpathError(f"k: is {k!r}, but must be a whole number of at least 1.")
        query, ranking = self._rank(text, speaker, k, self._within(after, before))
        return [self._found(query, ranking, place) for place in range(len(ranking.rows))]

    def path(self, text: str, speaker: str | None = None) -> list[RelevantTurn]:
        """Give the few turns that the message needs, latest first. A new subject needs none."""
        query, ranking = self._rank(text, speaker, SHORTLIST)
        found = (self._found(query, ranking, place) for place in path_of(query, ranking))
        return sorted(found, key=lambda one: -one.turn)

    def context(
        self,
        text: str,
        budget: float,
        length: Callable[[str], float] | None = None,
        speaker: str | None = None,
    ) -> Messages:
        """Give the chat messages to send before `text`: the relevant turns and the latest ones.

        They are in spoken order, and long ones are cut to their matching sentences. The `length` of
        their contents, by default in words, sums to at most `budget`.
        """
        if not isinstance(budget, Real) or not budget >= 0:
            raise TurnpathError(f"budget: is {budget!r}, but must be a number of at least 0.")
        if not (length is None or callable(length)):
            raise TurnpathError(f"length: {length!r:.60} is no function of a text, as `len` is.")
        by_turn = self._context_by_turn(text, budget, length, speaker)
        return [message for messages in by_turn.values() for message in messages]

    def _context_by_turn(
        self, text: str, budget: float, length: Callable[[str], float] | None, speaker: str | None
    ) -> dict[int, Messages]:
        query, ranking = self._rank(text, speaker, SHORTLIST)
        builder = ContextBuilder(self._dialogue.history(), query, length)
        return builder.build(ranking.rows.tolist(), budget)

    def _rank(
        self, text: str, speaker: str | None, k: int, among: np.ndarray | None = None
    ) -> tuple[Query, Ranking]:
        message = _turn(text, speaker, None)
        (query,), embeddings = self._dialogue.queries([message.question], message.speaker)
        return query, rank(self._dialogue.history(), [query], k, embeddings, among=among)

    def _found(self, query: Query, ranking: Ranking, place: int) -> RelevantTurn:
        history, row = self._dialogue.history(), int(ranking.rows[place])
        number, score = history.exchanges[row].turn, float(ranking.scores[place])
        parts = dict(zip(SIGNALS, ranking.parts[place].tolist(), strict=True))
        why = reasons(history, query, row, parts, ranking.updates[place])
        turn = self._dialogue.turns[number - 1]
        said = turn.question, turn.answer, turn.speaker, turn.columns.get("timestamp")
        return RelevantTurn(number, score, why, parts, *said)

    def _within(self, after: Time | None, before: Time | None) -> np.ndarray | None:
        """Give a mask of the turns in a span of time. One without a time stamp is in none."""
        if after is None and before is None:
            return None
        start = -np.inf if after is None else _seconds(_as_text(after), "after")
        end = np.inf if before is None else _seconds(_as_text(before), "before")
        turns = self._dialogue.turns
        stamps = {n: turns[n - 1].columns.get("timestamp") for n in self._dialogue.exchanges}
        if stamps and not any(stamps.values()):
            raise TurnpathError("after, before: no turn has a time. Give `add` a `timestamp`.")
        times = np.array([_seconds(s, f"turn {n}") if s else np.nan for n, s in stamps.items()])
        return (times >= start) & (times < end)

    def _existing(self, turn: int) -> int:
        if isinstance(turn, bool) or not isinstance(turn, Integral):
            raise TurnpathError(f"turn: {turn!r:.60} is no number. Give what `add` returned.")
        if turn not in self._dialogue.exchanges:
            last = len(self._dialogue.turns)
            cause = "was removed" if 1 <= turn <= last else f"is not among the turns 1 to {last}"
            raise TurnpathError(f"turn: {turn} {cause}.")
        return int(turn)


def _turn(text: str, speaker: str | None, answer: str | None) -> Turn:
    """Check a turn as a file's turns are checked."""
    for name, value in (("text", text), ("speaker", speaker), ("answer", answer)):
        if not isinstance(value, str) and (name == "text" or value is not None):
            raise TurnpathError(
                f"{name}: {value!r:.60} is no string. For pairs or chat messages, use `extend`."
            )
    (turn,) = read_given({"message": [(text, answer)]})[0].turns
    turn.speaker = speaker and speaker.encode(errors="replace").decode()
    return turn


def _as_text(time: Time) -> str:
    return time.isoformat() if isinstance(time, date) else str(time)


def _seconds(stamp: str, name: str) -> float:
    try:
        number = float(sort_key(stamp, name))
    except BadRecord:
        raise TurnpathError(
            f"{name}: {stamp!r:.60} is no time. Give a datetime, Unix time or text such as "
            "2024-01-31T09:30:00."
        ) from None
    return number / 1000 if number > _MILLISECONDS_FROM else number
