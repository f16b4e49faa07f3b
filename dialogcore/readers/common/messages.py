"""Typed messages, and how a record's fields become one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dialogcore.readers.common import fields, roles
from dialogcore.readers.common.columns import own_values
from dialogcore.readers.common.fields import as_name, as_text, find
from dialogcore.readers.common.source import BadRecord, Fields, Source
from dialogcore.readers.common.tools import TOOL_FIELDS, calls_tool, without_inline_calls


@dataclass(slots=True)
class Message:
    text: str | None
    role: str | None = None
    name: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """`reply_to`, `timestamp` and the user's own fields."""
    is_tool_call: bool = False


@dataclass(frozen=True)
class Layout:
    """The fields that hold a message, or a question with its answer."""

    text: str
    answer: str | None
    is_turn: bool
    role: str | None
    name: str | None
    renamed: dict[str, str]
    used: frozenset[str]


CHAT_LAYOUT = Layout(
    "content", None, False, "role", "name", {}, frozenset({"content", "role", "name", *TOOL_FIELDS})
)


def find_layout(items: Sequence[Fields], source: Source, taken: Collection[str] = ()) -> Layout:
    """Choose the fields for a dialogue's items, or for a file's rows, apart from those `taken`."""
    options = source.options
    names = dict.fromkeys(name for item in items for name in item if name not in taken)
    text = find(names, fields.TEXT, options.text_field)
    answer = find(names, fields.ANSWER, options.answer_field)
    speaker = find(names, fields.SPEAKER, options.speaker_field)
    role = speaker if options.speaker_field else find(names, fields.ROLE) or speaker
    has_answers = any(roles.kind_of(item.get(role or ""), options) == "answer" for item in items)
    # A chat's messages may carry fields of any name, but a sheet's `question` always counts.
    is_chat = not taken and text and role == "role" and not options.answer_field
    if "question" in names and not options.text_field and not is_chat:
        text, is_turn = "question", True
    else:
        text = text or (find(names, fields.QUESTION) if answer else None)
        is_turn = bool(options.answer_field or (answer and not has_answers and not is_chat))
    if not text:
        raise BadRecord(
            f"no field is known to hold a message's text. It has {fields.outline(items)}. "
            f"{fields.FLAGS}"
        )
    name: str | None
    if is_turn:
        role, name = None, speaker
    else:
        others = [n for n in ("name", *fields.SPEAKER) if role and n != role and n in names]
        flat = (n for n in others if not any(isinstance(i.get(n), dict | list) for i in items))
        answer, name = None, next(flat, None) if role == "role" else None
    usual = {"reply_to": fields.REPLY_TO, "timestamp": fields.TIMESTAMP}
    renamed = {found: column for column, known in usual.items() if (found := find(names, known))}
    used = {*taken, *filter(None, (text, answer, role, name)), *(() if is_turn else TOOL_FIELDS)}
    return Layout(text, answer, is_turn, role, name, renamed, frozenset(used))


def read_message(item: Fields, following: Fields | None, layout: Layout, source: Source) -> Message:
    """Give an item as a message. The item that follows it tells whether it called a tool."""
    if _is_tool(item, layout, source):
        return Message(None, "tool")
    is_call = calls_tool(item)
    for name in (layout.role, None if is_call else layout.text):
        if name and name not in item:
            raise BadRecord(f"the field '{name}' is missing. Add it.")
    role = as_name(item.get(layout.role or ""), layout.role or "")
    content = _joined_parts(item.get(layout.text), source)
    if roles.kind_of(role, source.options) == "answer":
        has_result = is_call or (following is not None and _is_tool(following, layout, source))
        content, is_inline = without_inline_calls(content, has_result)
        is_call = is_call or is_inline
    return Message(
        as_text(content, layout.text),
        role,
        as_name(item.get(layout.name or ""), layout.name or ""),
        columns_of(item, layout, source),
        is_call,
    )


def columns_of(item: Fields, layout: Layout, source: Source) -> dict[str, str]:
    others = {layout.renamed.get(n, n): value for n, value in item.items() if n not in layout.used}
    return own_values(others, source.counts)


def _is_tool(item: Fields, layout: Layout, source: Source) -> bool:
    # OpenAI's Responses API gives calls and results a `type` and no role.
    role = item.get(layout.role or "") or item.get("type")
    return layout.role is not None and roles.kind_of(role, source.options) == "tool"


def _joined_parts(content: Any, source: Source) -> Any:
    if not isinstance(content, list):
        return content
    found: Iterable[Any] = (p.get("text") if isinstance(p, dict) else p for p in content)
    texts = [text for text in found if isinstance(text, str)]
    if len(texts) < len(content):
        source.counts["message_parts_left_out_as_not_text"] += len(content) - len(texts)
    return "\n".join(texts) if texts else None
