"""Dialogues that a caller of the Python API holds in memory."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import as_fields, as_id, as_text
from dialogcore.readers.common.messages import CHAT_LAYOUT, Message, read_message
from dialogcore.readers.common.pairing import Draft, Transcripts
from dialogcore.readers.common.source import BadRecord, Source
from dialogcore.readers.json_input import replace_surrogates
from dialogcore.readers.options import ReadOptions
from dialogcore.transcripts import Transcript

Dialogues = Mapping[str, Sequence[tuple[str, str | None] | Mapping[str, Any]]]
"""By id, each as (question, answer) pairs or as messages with a `role` and a `content`."""

SPLIT = "given"
_EXPECTED = 'Give {"an id": [("a question", "its answer"), ("the last question", None)]}.'


def read_given(dialogues: Dialogues) -> list[Transcript]:
    """Give the dialogues as transcripts, and warn of anything that was left out or replaced."""
    if not isinstance(dialogues, Mapping) or not dialogues:
        raise TurnpathError(f"dialogues: is empty, or no mapping from ids. {_EXPECTED}")
    source = Source(Path("dialogues"), ReadOptions(), Counter(), skip_hint="")
    drafts = []
    for name, items in dialogues.items():
        with source.checking(place := f"[{name!r}]"):
            drafts.append(Draft(place, Transcript(as_id(name, "id")), _messages(items, source)))
    transcripts = list(Transcripts(drafts, source))
    changes = ("left_out", "replaced", "read_as")
    if changed := {k: n for k, n in source.counts.items() if any(c in k for c in changes)}:
        warnings.warn(f"dialogues: {changed}", stacklevel=3)
    return transcripts


def _messages(given: Sequence[Any], source: Source) -> list[Message | None]:
    items = [replace_surrogates(item, source.counts) for item in given]
    if not items:
        raise BadRecord(f"should be a list with at least 1 item. {_EXPECTED}")
    messages: list[Message | None] = []
    for index, item in enumerate(items):
        try:
            messages += _read_item(item, items[index + 1 : index + 2], source)
        except BadRecord as fault:
            raise BadRecord(f"messages[{index}]: {fault}") from None
    return messages


def _read_item(item: Any, following: Sequence[Any], source: Source) -> list[Message]:
    match item:
        case {}:
            after = next((dict(m) for m in following if isinstance(m, Mapping)), None)
            return [read_message(as_fields(dict(item), source.options), after, CHAT_LAYOUT, source)]
        case (str(question), str() | None as answer):
            texts = {"question": question, "answer": answer}
            return [Message(as_text(t, role), role) for role, t in texts.items() if t is not None]
    raise BadRecord(f"{item!r:.60} is no turn. {_EXPECTED}")
