"""A conversation that grows a message at a time, and says which of its turns a message needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.storage.schemas import SIGNALS
from dialogcore.transcripts import Turn
from pdc.graph.settings import GraphSettings
from pdc.relevance.live import LiveDialogue
from pdc.relevance.reasons import reasons
from pdc.relevance.scoring import rank
from turnpath.api.given import read_given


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


class Conversation:
    """Ranks its turns as the `relevance` table does. Use each one from one thread at a time."""

    def __init__(self, settings: GraphSettings | None = None) -> None:
        if not isinstance(settings, GraphSettings | None):
            raise TurnpathError(
                f"settings: {settings!r:.60} is no GraphSettings. Give turns to `add` or `extend`."
            )
        self._dialogue = LiveDialogue(settings or GraphSettings())
        self._turns: list[Turn] = []
        # Loads the models now, so that a wrong setting fails here and no message has to wait.
        self._dialogue.queries(["Is it ready?"])

    def __len__(self) -> int:
        return len(self._turns)

    def add(self, text: str, speaker: str | None = None, answer: str | None = None) -> int:
        """Add a message, or a question with its answer, as the next turn, and give its number."""
        return self._append([_turn(text, speaker, answer)])

    def extend(self, dialogue: Sequence[tuple[str, str | None] | Mapping[str, Any]]) -> int:
        """Add (question, answer) pairs or chat messages, and give the number of the last turn."""
        turns = read_given({"conversation": dialogue})[0].turns if dialogue else []
        if turns and not turns[0].question and self._turns and self._turns[-1].answer is None:
            raise TurnpathError(
                f"dialogue: starts with an answer, but turn {len(self)} is already added without "
                "one. Add a question and its answer in one call; `relevant` needs neither added."
            )
        return self._append(turns)

    def relevant(
        self, text: str, speaker: str | None = None, k: int | None = None
    ) -> list[RelevantTurn]:
        """Give the `k` turns that the message would most need if it came next, best first.

        Nothing is added. `k` is by default the setting `max_relevant`, which is 10.
        """
        k = self._dialogue.settings.max_relevant if k is None else k
        if not isinstance(k, Integral) or k < 1:
            raise TurnpathError(f"k: is {k!r}, but must be a whole number of at least 1.")
        message, history = _turn(text, speaker, None), self._dialogue.history
        (query,), embeddings = self._dialogue.queries([message.question], message.speaker)
        ranking = rank(history, [query], k, embeddings)
        found = []
        for row, score, shares in zip(
            ranking.rows.tolist(), ranking.scores.tolist(), ranking.parts.tolist(), strict=True
        ):
            parts, turn = dict(zip(SIGNALS, shares, strict=True)), self._turns[row]
            why = reasons(history, query, row, parts)
            found.append(
                RelevantTurn(row + 1, score, why, parts, turn.question, turn.answer, turn.speaker)
            )
        return found

    def _append(self, turns: list[Turn]) -> int:
        if turns:
            self._dialogue.extend(turns)
            self._turns += turns
        return len(self)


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
