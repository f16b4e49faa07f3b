"""A record's fields: finding the known ones by name, and keeping the user's own as columns."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from dialogcore.readers.common.source import BadRecord, Fields
from dialogcore.readers.json_input import MAX_CHARACTERS, MAX_ID_CHARACTERS
from dialogcore.readers.options import ReadOptions
from dialogcore.storage.schemas import TABLES

# Each tuple is in order of preference.
DIALOGUE_IDS = (
    *("dialogue_id", "dialog_id", "conversation_id", "chat_id", "thread_id", "session_id"),
    *("image_id", "video_id", "dialogue", "conversation"),
)
SHORT_IDS = ("conv_id", "convo_id", "dial_id")
ROW_IDS = (*DIALOGUE_IDS, *SHORT_IDS, "id")
MESSAGES = (
    *("messages", "conversations", "conversation", "turns", "utterances"),
    *("dialogue", "dialog", "chat", "thread", "chat_messages", "contents"),
)
TEXT = ("content", "text", "message", "utterance", "value", "parts")
QUESTION = ("question", "prompt", "query", "user", "human")
ANSWER = ("answer", "response", "completion", "assistant")
ROLE = ("role",)
SPEAKER = ("speaker", "author", "sender", "from")
PERSON = ("sender_name", "author_name", "speaker_name", "user_name", "user", "username")
ORDER = (
    *("turn", "turn_id", "turn_number", "turn_index", "message_index"),
    *("turn_idx", "utterance_idx"),
)
REPLY_TO = ("reply_to", "in_reply_to", "reply_to_id", "parent_id", "reply_to_message_id")
TIMESTAMP = (
    *("timestamp", "time_stamp", "created_at", "created_date", "create_time", "sent_at"),
    *("timestamp_ms", "ts", "date_unixtime", "datetime", "date_time", "date"),
)
_UNIQUE = {
    *(*DIALOGUE_IDS, "id", "messages", "question", "answer", "response", "content", "text"),
    *("message", "utterance", "role", "speaker", *ORDER, "caption", "summary"),
}
FLAGS = (
    "Name the fields with --id-field, --text-field, --speaker-field, --order-field, "
    "--answer-field or --messages-field."
)
MAX_COLUMNS = 500
MAX_VALUE_CHARACTERS = 20_000
# No field's name holds a colon, so these mark whose a value is until the columns are named.
OF_ANSWER, OF_DIALOGUE = "answer:", "dialogue:"
_DECLARED = ("reply_to", "timestamp")
# Parsing makes `role` and `given` from the rows of `turns`.
_RESERVED = {*TABLES["turns"].schema.names, *TABLES["dialogues"].schema.names, "role", "given"}


@lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    """Give the name in the one spelling that is compared: "Chat ID" and "chatId" are chat_id."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return "_".join(words)


@lru_cache(maxsize=1024)
def field_names(given: tuple[str, ...]) -> list[str]:
    """Give each key or heading in snake case, with a number after a repeated one."""
    names: dict[str, None] = {}
    for position, key in enumerate(given, start=1):
        name = snake_case(key) or f"column_{position}"
        if name in names and name in _UNIQUE:
            raise BadRecord(f"has two columns named {name}. Keep one.")
        while name in names:
            name += f"_{position}"
        names[name] = None
    return list(names)


def as_fields(given: Any, options: ReadOptions) -> Fields:
    """Give a JSON object with snake-case keys. A nested field that an option names moves up."""
    if not isinstance(given, dict):
        raise BadRecord(f"should be a JSON object, but is {_shown(given)}. Correct it.")
    fields = dict(zip(field_names(tuple(map(str, given))), given.values(), strict=True))
    for dotted in options.named_fields():
        if "." in dotted and snake_case(dotted) not in fields:
            with suppress(KeyError):
                value, fields = _taken_out(fields, dotted.split("."))
                fields[snake_case(dotted)] = value
    return fields


def _taken_out(node: Any, steps: Sequence[str]) -> tuple[Any, Fields]:
    """Give a nested value and a copy of `node` without it, or raise KeyError."""
    if isinstance(node, str) and node.startswith("{"):
        node = from_json_cell(node)
    rest = dict(node) if isinstance(node, dict) else {}
    key = {snake_case(key): key for key in rest}[snake_case(steps[0])]
    value = rest.pop(key)
    if steps[1:]:
        value, inner = _taken_out(value, steps[1:])
        rest |= {key: inner} if inner else {}
    return value, rest


def from_json_cell(cell: str) -> Any:
    """Give the value of a cell that holds JSON, and any other cell as it is."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return cell


def find(names: Collection[str], usual: Iterable[str], chosen: str | None = None) -> str | None:
    """Give the field that the user chose, which must exist, or else the first usual one."""
    if not chosen:
        return next((name for name in usual if name in names), None)
    if snake_case(chosen) not in names:
        raise BadRecord(f"has no field '{chosen}'. Its fields are {listed(names)}. {FLAGS}")
    return snake_case(chosen)


def listed(names: Iterable[str]) -> str:
    return f"{', '.join(names):.400}" or "none"


def outline(records: Iterable[Fields]) -> str:
    """List the records' fields for a refusal, each with the fields that it holds."""
    inner: dict[str, str] = {}
    for record in records:
        for name, value in record.items():
            item = value[0] if isinstance(value, list) and value else value
            held = f"{', '.join(item):.100}" if isinstance(item, dict) else ""
            if isinstance(value, list):
                held = f"a list of {held}" if held else "a list"
            inner[name] = inner.get(name) or held
    return listed(f"{name} ({held})" if held else name for name, held in inner.items())


def is_missing(value: Any) -> bool:
    # pandas writes NaN for a missing value.
    return value is None or value != value


def as_text(value: Any, name: str, limit: int = MAX_CHARACTERS) -> str | None:
    """Give a field's text or number as text, or None if it has no value."""
    if is_missing(value):
        return None
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise BadRecord(f"{name}: should be a string, but is {_shown(value)}. Correct it.")
    if len(text := str(value)) > limit:
        raise BadRecord(
            f"{name}: has {len(text):,} characters, and may have at most {limit:,}. Shorten it."
        )
    return text


def as_id(value: Any, name: str) -> str:
    text = as_text(value, name, MAX_ID_CHARACTERS)
    if not text:
        raise BadRecord(f"has no {name}. Fill it in on every record.")
    return text


def as_name(value: Any, name: str) -> str | None:
    """Give a speaker or a role. An empty one is None."""
    text = as_text(value, name)
    return text if text and text.strip() else None


def as_objects(value: Any, name: str) -> list[Fields]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise BadRecord(f"{name}: should be a list of objects, but is {_shown(value)}. Correct it.")
    return value


def iso_time(value: Any, form: str) -> Any:
    """Give a time of the `strptime` format `form` in ISO 8601, and any other value as it is."""
    try:
        return datetime.strptime(value, form).isoformat()
    except (TypeError, ValueError):
        return value


def _shown(value: Any) -> str:
    return f"{json.dumps(value, default=str):.40}"


def own_values(fields: Fields, counts: Counter[str]) -> dict[str, str]:
    """Give the fields that have a value, as text. What isn't text is written as JSON."""
    values = {}
    for name, value in fields.items():
        if is_missing(value) or value == "":
            continue
        if not isinstance(value, str):
            is_json = isinstance(value, dict | list | bool | int | float)
            value = json.dumps(value, ensure_ascii=False, default=str) if is_json else str(value)
        if len(value) > MAX_VALUE_CHARACTERS:
            counts[f"values_left_out_as_too_long: {name}"] += 1
        else:
            values[name] = value
    return values


def dialogue_values(fields: Fields, counts: Counter[str]) -> dict[str, str]:
    return {OF_DIALOGUE + name: value for name, value in own_values(fields, counts).items()}


def name_columns(seen: Counter[str], counts: Counter[str]) -> dict[str, str]:
    """Give the names in `turns` of the keys that were `seen` in dialogues' and turns' columns."""
    if len(seen) > MAX_COLUMNS:
        counts[f"rarest_columns_left_out_past_the_limit_of_{MAX_COLUMNS}"] += (
            len(seen) - MAX_COLUMNS
        )
    names: dict[str, str] = {}
    # A message's own field has the first claim to its name.
    for key in sorted(dict(seen.most_common(MAX_COLUMNS)), key=lambda key: (":" in key, key)):
        names[key] = _free_name(key, set(names.values()))
    if own := sorted(set(names.values()).difference(_DECLARED)):
        counts[f"columns_kept_in_turns: {listed(own)}"] = len(own)
    return names


def _free_name(key: str, taken: set[str]) -> str:
    if key in _DECLARED:
        return key
    name = key.removeprefix(OF_DIALOGUE).replace(":", "_")
    if key.startswith(OF_DIALOGUE) and (name in taken or name in _DECLARED):
        name = f"dialogue_{name}"
    while name in taken or name in _RESERVED:
        name = f"input_{name}"
    return name
