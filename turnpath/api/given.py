"""Dialogues that a caller of the Python API holds in memory."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.chat import read_chats
from dialogcore.transcripts import Transcript

Dialogues = Mapping[str, Sequence[tuple[str, str | None] | Mapping[str, Any]]]
"""By id, each as (question, answer) pairs or as messages with a `role` and a `content`."""

SPLIT = "given"
_EXPECTED = 'Give {"an id": [("a question", "its answer"), ("the last question", None)]}.'


def read_given(dialogues: Dialogues) -> list[Transcript]:
    if not isinstance(dialogues, Mapping) or not dialogues:
        raise TurnpathError(f"dialogues: is empty, or no mapping from ids. {_EXPECTED}")
    records = (
        (f"[{name!r}]", {"id": name, "messages": _as_messages(name, items)})
        for name, items in dialogues.items()
    )
    counts: Counter[str] = Counter()
    transcripts = read_chats("dialogues", records, counts)
    if left_out := {reason: n for reason, n in counts.items() if n and "left_out" in reason}:
        warnings.warn(f"dialogues: {left_out}", stacklevel=3)
    return transcripts


def _as_messages(name: str, items: Sequence[Any]) -> list[Any]:
    messages = []
    for item in items:
        match item:
            case {}:
                messages.append(dict(item))
            case (str(question), str() | None as answer):
                messages.append({"role": "question", "content": question})
                messages += [] if answer is None else [{"role": "answer", "content": answer}]
            case _:
                raise TurnpathError(f"dialogues: [{name!r}]: {item!r:.60} is no turn. {_EXPECTED}")
    return messages
