"""LoCoMo (Maharana et al., ACL 2024): two people's sessions, with side questions about them."""

import re
from collections.abc import Iterator

from dialogcore.readers.chat import draft_benchmark
from dialogcore.readers.common.fields import as_objects, iso_time
from dialogcore.readers.common.pairing import Draft
from dialogcore.readers.common.source import BadRecord, Fields, Source


def matches(source: Source) -> bool:
    chats = (record.get("conversation") for record in source.sample)
    return any(isinstance(chat, dict) and "session_1" in chat for chat in chats)


def read(source: Source) -> Iterator[Draft]:
    for record in source.records:
        with source.checking(record.place):
            given = dict(record.fields)
            messages = list(_messages(given.pop("conversation", None)))
            qa = enumerate(as_objects(given.pop("qa", None) or [], "qa"))
            questions = ((f"qa[{n}]", question, question.get("evidence")) for n, question in qa)
            chat = {"id": given.pop("sample_id", None), "messages": messages} | given
            yield draft_benchmark(record._replace(fields=chat), questions, "dia_id", source)


def _messages(conversation: object) -> Iterator[Fields]:
    if not isinstance(conversation, dict):
        raise BadRecord("conversation: should be an object with session_1. Correct it.")
    found = (re.fullmatch(r"session_(\d{1,9})", name) for name in conversation)
    for number, name in sorted((int(session[1]), session[0]) for session in found if session):
        time = iso_time(conversation.get(f"{name}_date_time"), "%I:%M %p on %d %B, %Y")
        # Parquet gives every record the sessions of the longest.
        for message in as_objects(conversation[name] or [], f"conversation.{name}"):
            yield message | {"session": number, "timestamp": time}
