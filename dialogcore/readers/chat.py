"""Chat records, whose `messages` have a `role` and a `content`, and how messages form turns."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field, model_validator

from dialogcore.errors import TurnpathError
from dialogcore.readers.json_input import MAX_TURNS, Id, Record, Text, validate
from dialogcore.transcripts import Transcript, Turn, disclosed

ID_NAMES = (
    *("dialogue_id", "dialog_id", "conversation_id", "chat_id", "thread_id", "session_id"),
    *("image_id", "video_id", "dialogue", "conversation", "id"),
)
_EXPECTED = '{"id", "messages": [{"role", "content"}]}'
_ASKING = ("user", "human", "question", "customer")
_ANSWERING = ("assistant", "answer", "bot", "gpt", "model", "ai", "agent")
_INSTRUCTING = ("system", "developer")
_TOOLS = ("tool", "function")


class Message(Record):
    role: Id
    content: Text | None
    name: Text | None = None
    other_parts: int = 0

    @model_validator(mode="before")
    @classmethod
    def _join_parts(cls, given: Any) -> Any:
        """Content may be a list of parts, and a message that only calls a tool may have none."""
        if not isinstance(given, dict):
            return given
        key = next((key for key in given if key.strip().lower() == "content"), "content")
        if key not in given and given.keys() & {"tool_calls", "function_call"}:
            return given | {key: None}
        if not isinstance(parts := given.get(key), list):
            return given
        found = (part.get("text") if isinstance(part, dict) else part for part in parts)
        texts = [text for text in found if isinstance(text, str)]
        content = "\n".join(texts) if texts else None
        return given | {key: content, "other_parts": len(parts) - len(texts)}

    @property
    def kind(self) -> str:
        return self.role.strip().lower()

    @property
    def answers(self) -> bool:
        return self.kind in _ANSWERING


class _Chat(Record):
    messages: list[Message] = Field(min_length=1)
    id: Id | None = Field(None, validation_alias=AliasChoices(*ID_NAMES))
    caption: Text | None = None
    summary: Text | None = None


def read_chats(
    path: Path | str, records: Iterable[tuple[str, Any]], counts: Counter[str]
) -> list[Transcript]:
    """Each record comes with its place in the file. One without an id is numbered, from 1."""
    dialogues: list[Transcript] = []
    first_seen: dict[str, str] = {}
    for number, (place, record) in enumerate(records, start=1):
        chat = validate(f"{path}: {place}", record, _Chat, _EXPECTED)
        dialogue = Transcript(chat.id or str(number), [], chat.caption, chat.summary)
        if first_seen.setdefault(dialogue.id, place) != place:
            raise TurnpathError(
                f"{path}: {place}: dialogue {dialogue.id} already stands at "
                f"{first_seen[dialogue.id]}. Keep one, or give each its own id."
            )
        add_messages(dialogue, chat.messages, f"{path}: {place}", counts)
        dialogues.append(dialogue)
    return dialogues


def add_messages(
    dialogue: Transcript, messages: Iterable[Message], place: str, counts: Counter[str]
) -> None:
    """An assistant's message answers the message before it. Any other starts a turn."""
    turns, is_open = dialogue.turns, False
    for message in messages:
        counts["message_parts_left_out_as_not_text"] += message.other_parts
        if message.kind in _TOOLS:
            counts["tool_messages_left_out"] += 1
        elif message.content is None:
            counts["messages_left_out_as_empty"] += 1
        elif message.kind in _INSTRUCTING and not turns:
            dialogue.caption = "\n".join(filter(None, [dialogue.caption, message.content]))
        elif message.answers:
            if not is_open:
                turns.append(Turn(""))
            turns[-1].answer, is_open = disclosed(message.content), False
        else:
            is_open, is_user = message.kind not in _INSTRUCTING, message.kind in _ASKING
            counts["messages_of_other_roles_kept_as_turns"] += not is_user
            speaker = message.name or (None if is_user else message.role.strip())
            turns.append(Turn(message.content, speaker=speaker))
    check_length(dialogue, place)


def check_length(dialogue: Transcript, place: str) -> None:
    if not dialogue.turns:
        raise TurnpathError(
            f"{place}: dialogue {dialogue.id} has no text from a user or an assistant. Remove it."
        )
    if len(dialogue.turns) > MAX_TURNS:
        raise TurnpathError(
            f"{place}: dialogue {dialogue.id} has {len(dialogue.turns):,} turns, and the limit is "
            f"{MAX_TURNS}. Split it."
        )
