"""Dialogues that a caller of the Python API holds in memory."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import as_fields, as_id, as_text
from dialogcore.readers.common.messages import (
    CHAT_LAYOUT,
    Message,
    read_message,
    read_side_question,
)
from dialogcore.readers.common.pairing import Draft, Transcripts
from dialogcore.readers.common.source import BadRecord, Source, within
from dialogcore.readers.json_input import replace_surrogates
from dialogcore.readers.options import ReadOptions
from dialogcore.transcripts import Transcript, Turn

_Items = Sequence[tuple[str, str | None] | Mapping[str, Any]]
Dialogues = Mapping[str, _Items | Mapping[str, Sequence[Any]]]
"""By id, each as (question, answer) pairs or as messages with a `role` and a `content`.

One with side questions is a mapping, with those items as `messages`, and its `questions`.
"""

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
            drafts.append(_draft(place, name, items, source))
    transcripts = list(Transcripts(drafts, source))
    changes = ("left_out", "replaced", "read_as")
    if changed := {k: n for k, n in source.counts.items() if any(c in k for c in changes)}:
        warnings.warn(f"dialogues: {changed}", stacklevel=3)
    return transcripts


def _draft(place: str, name: str, given: Any, source: Source) -> Draft:
    dialogue = Transcript(as_id(name, "id"))
    if not isinstance(given, Mapping):
        return Draft(place, dialogue, _messages(given, source))
    lists = all(isinstance(value, list | tuple) for value in given.values())
    if not (lists and {"messages"} <= given.keys() <= {"messages", "questions"}):
        raise BadRecord(
            f"is a mapping with the keys {[*given]!r:.60}, but may have only the lists `messages` "
            f"and `questions`. For no side questions, give the list of turns alone."
        )
    draft = Draft(place, dialogue, _messages(given["messages"], source))
    for index, item in enumerate(given.get("questions", ())):
        with within(f"questions[{index}]"):
            draft.questions.append(_side_question(replace_surrogates(item, source.counts), source))
    return draft


def _side_question(item: Any, source: Source) -> Turn:
    match item:
        case str():
            fields: dict[str, Any] = {"question": item}
        case {}:
            fields = as_fields(dict(item), source.options)
        case (str(question), str() | None as answer):
            fields = {"question": question, "answer": answer}
        case _:
            raise BadRecord(f"{item!r:.60} is no question. Give a text, or a pair with its answer.")
    return read_side_question(fields, source)


def _messages(given: Sequence[Any], source: Source) -> list[Message | None]:
    items = [replace_surrogates(item, source.counts) for item in given]
    if not items:
        raise BadRecord(f"should be a list with at least 1 item. {_EXPECTED}")
    messages: list[Message | None] = []
    for index, (item, following) in enumerate(zip_longest(items, items[1:])):
        with within(f"messages[{index}]"):
            match item:
                case {}:
                    after = dict(following) if isinstance(following, Mapping) else None
                    message = as_fields(dict(item), source.options)
                    messages.append(read_message(message, after, CHAT_LAYOUT, source))
                case (str(question), str() | None as answer):
                    messages.append(Message(as_text(question, "question"), "question"))
                    if answer is not None:
                        messages.append(Message(as_text(answer, "answer"), "answer"))
                case _:
                    raise BadRecord(f"{item!r:.60} is no turn. {_EXPECTED}")
    return messages
