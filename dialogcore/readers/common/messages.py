"""How a record's fields become a message, less its reasoning, tool calls and pictures."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import fields
from dialogcore.readers.common.fields import (
    as_name,
    as_text,
    find,
    from_json_cell,
    is_missing,
    own_values,
)
from dialogcore.readers.common.source import BadRecord, Fields, Source
from dialogcore.readers.options import Kind
from dialogcore.transcripts import Turn, disclosed

TOOL_FIELDS = ("tool_calls", "function_call", "tool_call_id")
REASONING = "reasoning_passages_left_out"
_TOOL_TYPE = re.compile(r"\w+_(call|call_output)|\w*tool_(use|result)|mcp_\w+")
_TOOL_KEYS = {"function_call", "function_response", "functionCall", "functionResponse"}
_THOUGHTS = ("reasoning", "reasoning_text", "thinking", "redacted_thinking", "thought", "analysis")
_OPENS = r"(?:<(?:think|thinking|thought|reasoning)>|<\|begin_of_thought\|>|\[THINK\])"
_CLOSES = r"(?:</(?:think|thinking|thought|reasoning)>|<\|end_of_thought\|>|\[/THINK\])"
_IN_EVERY_TAG = ("think>", "thinking>", "thought>", "thought|>", "reasoning>", "THINK]")
# The closing tag is missing if generation was cut off, and the opening one if the prompt held it.
_LEADING_THOUGHT = re.compile(
    rf"\s*{_OPENS}.*?(?:{_CLOSES}\s*|\Z)|(?:(?!<think>|```).)*?</think>\n\s*", re.DOTALL
)
_LATER_THOUGHT = re.compile(rf"(```.*?```)|^{_OPENS}(?:(?!{_OPENS}).)*?{_CLOSES}\s*", re.S | re.M)
# Llama's, Hermes's and Glaive's markers.
_INLINE_CALL = re.compile(
    r"<\|python_tag\|>.*|<tool_call>.*?(?:</tool_call>|\Z)|<functioncall>.*", re.DOTALL
)
_LLAMA_CALL = re.compile(r"\[\w[\w.]*\(.*\)\]|<function=.*</function>", re.DOTALL)
_CALL_KEYS = ({"name", "parameters"}, {"name", "arguments"})
TOOL = "tool_messages_left_out"
_EVENT = re.compile(r"service|(channel|group)_(join|leave|topic|purpose|name|archive|unarchive)")
_POINT_IN_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d{10}")


@dataclass(slots=True)
class Message:
    text: str | None
    role: str | None = None
    name: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """`reply_to`, `timestamp` and the user's own fields."""
    left_out: str | None = None
    """If it is no part of the conversation, the count that says why."""


@dataclass(frozen=True)
class Layout:
    """The fields that hold a message, or a question with its answer."""

    text: str
    role: str | None
    name: str | None
    used: frozenset[str]
    answer: str | None = None
    is_turn: bool = False
    has_sides: bool = True
    """Its roles tell questions from answers, so that no message can do without one."""
    renamed: dict[str, str] = field(default_factory=dict)


CHAT_LAYOUT = Layout(
    "content", "role", "name", frozenset({"content", "role", "name", *TOOL_FIELDS})
)


def find_layout(items: Sequence[Fields], source: Source, taken: Collection[str] = ()) -> Layout:
    """Choose the fields for a dialogue's items, or for a file's rows, apart from those `taken`."""
    options = source.options
    names = dict.fromkeys(name for item in items for name in item if name not in taken)
    flat = [n for n in names if not any(isinstance(item.get(n), dict | list) for item in items)]
    text = find(names, fields.TEXT, options.text_field)
    answer = find(names, fields.ANSWER, options.answer_field)
    speaker = find(names, fields.SPEAKER, options.speaker_field)
    role = speaker if options.speaker_field else find(names, fields.ROLE) or speaker
    has_answers = any(options.kind_of(item.get(role or "")) == "answer" for item in items)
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
    if is_turn:
        role, name = None, speaker
    else:
        answer, name = None, find(flat, ("name", *fields.SPEAKER)) if role == "role" else None
        role = role or _other_speaker(items, [n for n in names if n != text], flat, source)
    if nested := next((n for n in (role, name) if n and n not in flat), None):
        raise BadRecord(
            f"{nested}: should be a string. Correct it, or name the field inside it with "
            f"--speaker-field, such as {nested}.name."
        )
    # A field that is just named `time` may as well be a duration.
    is_time = all(_POINT_IN_TIME.match(str(item.get("time"))) for item in items)
    usual = {"reply_to": fields.REPLY_TO, "timestamp": fields.TIMESTAMP + ("time",) * is_time}
    renamed = {found: column for column, known in usual.items() if (found := find(names, known))}
    used = {*taken, *filter(None, (text, answer, role, name)), *(() if is_turn else TOOL_FIELDS)}
    has_sides = has_answers or role == "role"
    return Layout(text, role, name, frozenset(used), answer, is_turn, has_sides, renamed)


def _other_speaker(
    items: Sequence[Fields], names: Sequence[str], flat: Sequence[str], source: Source
) -> str | None:
    """Give the field that names people, as messengers have it, unless an unknown one holds roles.

    Without its roles, a chat would pass for plain messages that nobody answers.
    """
    kinds: dict[str, set[Kind]] = {}
    for name, value in ((name, item.get(name)) for item in items for name in names):
        inner = {f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {}
        for key, held in (inner or {name: value}).items():
            kinds.setdefault(key, set()).add(source.options.kind_of(held))
    person = find(flat, fields.PERSON)
    for key, found in kinds.items():
        if key != person and found >= {"question", "answer"}:
            raise TurnpathError(
                f"{source.path}: has no field named role or speaker, but '{key}' holds roles. Set "
                f"--speaker-field to {key}."
            )
    if not person and (source.options.asking_roles or source.options.answering_roles):
        raise TurnpathError(
            f"{source.path}: roles were named, but it has no field named role or speaker. Name "
            "that field with --speaker-field."
        )
    return person


def read_message(item: Fields, following: Fields | None, layout: Layout, source: Source) -> Message:
    """Give an item as a message. The item that follows it tells whether it called a tool."""
    if reason := _reason_to_leave_out(item, layout, source):
        return Message(None, left_out=reason)
    is_call = _calls_tool(item) or any(map(_is_tool_part, _parts(item, layout)))
    for name in (layout.role, None if is_call else layout.text) if layout.has_sides else ():
        if name and name not in item:
            raise BadRecord(f"the field '{name}' is missing. Add it.")
    role = as_name(item.get(layout.role or ""), layout.role or "")
    said = joined_parts(item.get(layout.text), source.counts)
    if source.options.kind_of(role) == "answer":
        has_result = is_call or _reason_to_leave_out(following or {}, layout, source) == TOOL
        said = _without_reasoning(said, source.counts)
        said, is_inline = _without_inline_calls(said, has_result)
        is_call = is_call or is_inline
    text = as_text(said, layout.text)
    if is_call and not (text or "").strip():
        return Message(None, left_out=TOOL)
    if is_call:
        source.counts["tool_calls_left_out_of_answers"] += 1
    name = as_name(item.get(layout.name or ""), layout.name or "")
    return Message(text, role, name, _columns(item, layout, source))


def read_turn(item: Fields, layout: Layout, source: Source) -> Turn:
    """Give an item that holds a question and its answer as a turn."""
    question, given = as_text(item.get(layout.text), layout.text), item.get(layout.answer or "")
    answer = as_text(_without_reasoning(given, source.counts), layout.answer or "")
    if not question and not answer:
        raise BadRecord(
            "has neither a question nor an answer. Remove the row, or, if it is the rest of the "
            "text above, put quotes around that text."
        )
    if layout.text not in item:
        raise BadRecord(f"the field '{layout.text}' is missing. Add it.")
    speaker = as_name(item.get(layout.name or ""), layout.name or "")
    return Turn(question or "", disclosed(answer), speaker, _columns(item, layout, source))


def read_side_question(item: Fields, source: Source) -> Turn:
    """Give an item of a chat's `questions` as a turn. Its further fields become columns."""
    text = find(item, (*fields.QUESTION, *fields.TEXT)) or "question"
    if not (as_text(item.get(text), text) or "").strip():
        raise BadRecord(f"has no question. Give its text in the field '{text}'.")
    answer, speaker = find(item, fields.ANSWER), find(item, fields.SPEAKER)
    layout = Layout(text, None, speaker, frozenset(filter(None, (text, answer, speaker))), answer)
    return replace(read_turn(item, layout, source), is_side=True)


def _columns(item: Fields, layout: Layout, source: Source) -> dict[str, str]:
    others = {layout.renamed.get(n, n): value for n, value in item.items() if n not in layout.used}
    return own_values(others, source.counts)


def _parts(item: Fields, layout: Layout) -> list[Any]:
    return parts if isinstance(parts := item.get(layout.text), list) else []


def _reason_to_leave_out(item: Fields, layout: Layout, source: Source) -> str | None:
    # OpenAI's Responses API and Telegram give what is no message a `type`, and no role.
    role = item.get(layout.role or "")
    kind = source.options.kind_of(role or item.get("type")) if layout.role else "other"
    if kind == "tool" or (layout.role and not role and _is_tool_part(item)):
        return TOOL
    if kind == "reasoning" or (kind == "answer" and _is_thought(item | {"type": None})):
        return REASONING
    event = item.get("subtype") or (item.get("type") if layout.role and not role else None)
    return "service_messages_left_out" if event and _EVENT.fullmatch(str(event)) else None


def _is_thought(part: Any) -> bool:
    """Tell whether a message, or a part of one, is a model's reasoning."""
    return isinstance(part, dict) and (
        part.get("type") in _THOUGHTS
        or part.get("channel") == "analysis"
        or True in (part.get("thought"), part.get("_is_thought"))
    )


def _is_tool_part(part: Any) -> bool:
    return isinstance(part, dict) and bool(
        _TOOL_TYPE.fullmatch(str(part.get("type"))) or any(map(part.get, _TOOL_KEYS))
    )


def joined_parts(content: Any, counts: Counter[str]) -> Any:
    """Give a list of parts as one text, or None if it has none. Other content stays as it is."""
    parts = content.get("parts", content) if isinstance(content, dict) else content
    if not isinstance(parts, list):
        return content
    texts: list[str] = []
    before = None
    for part in parts:
        if _is_thought(part):
            counts[REASONING] += 1
        elif isinstance(text := part.get("text") if isinstance(part, dict) else part, str):
            is_new_block = texts and not _runs_on(before, part, texts[-1][-1:], text[:1])
            texts += ["\n", text] if is_new_block else [text]
            before = part
            continue
        elif not _is_tool_part(part):
            counts["message_parts_left_out_as_not_text"] += 1
        before = None
    return "".join(texts) if texts else None


def _runs_on(before: Any, part: Any, last: str, first: str) -> bool:
    """Tell spans of one sentence, cut for a citation or for bold type, from separate blocks."""
    is_span = (
        isinstance(p, dict) and (p.get("citations") or "text" not in str(p.get("type") or "text"))
        for p in (before, part)
    )
    has_seam = last.isspace() or first.isspace() or first in ".,;:!?)"
    return has_seam or (before is not None and any(is_span))


def _without_reasoning(text: Any, counts: Counter[str]) -> Any:
    """Give an answer without passages such as <think>...</think>, or None if nothing is left."""
    if not isinstance(text, str) or not any(word in text for word in _IN_EVERY_TAG):
        return text
    leading = _LEADING_THOUGHT.match(text)
    rest = text[leading.end() :] if leading else text
    if found := bool(leading) + sum(not code for code in _LATER_THOUGHT.findall(rest)):
        counts[REASONING] += found
        return _LATER_THOUGHT.sub(lambda match: match[1] or "", rest) or None
    return text


def _calls_tool(item: Fields) -> bool:
    """Tell whether a message has a call in a field of its own, as in OpenAI's format."""
    calls = (item.get("tool_calls"), item.get("function_call"))
    return any(call and not is_missing(call) and call != "[]" for call in calls)


def _without_inline_calls(content: Any, has_result: bool) -> tuple[Any, bool]:
    """Give an assistant's content without the calls written into it, and whether it had any.

    An answer may well show JSON or a marker. It is a call only if a tool's result follows, if
    it starts with the marker, or if it is just a function's name and arguments.
    """
    if not isinstance(content, str):
        return (None, True) if has_result and isinstance(content, dict) else (content, False)
    text = content.strip()
    if _INLINE_CALL.match(text) or (has_result and _INLINE_CALL.search(text)):
        return _INLINE_CALL.sub("", text).strip(), True
    parsed = from_json_cell(text) if text.startswith(("{", "[")) else None
    if has_result and (_LLAMA_CALL.fullmatch(text) or isinstance(parsed, dict | list)):
        return None, True
    is_call = isinstance(parsed, dict) and parsed.keys() - {"type"} in _CALL_KEYS
    return (None, True) if is_call else (content, False)
