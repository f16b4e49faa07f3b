"""What a message says, without the reasoning, tool calls and pictures that are stored with it."""

import re
from collections import Counter
from typing import Any

from dialogcore.readers.common.fields import from_json_cell, is_missing
from dialogcore.readers.common.source import Fields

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


def is_thought(part: Any) -> bool:
    """Tell whether a message, or a part of one, is a model's reasoning."""
    return isinstance(part, dict) and (
        part.get("type") in _THOUGHTS
        or part.get("channel") == "analysis"
        or True in (part.get("thought"), part.get("is_thought"))
    )


def is_tool_part(part: Any) -> bool:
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
        if is_thought(part):
            counts[REASONING] += 1
        elif isinstance(text := part.get("text") if isinstance(part, dict) else part, str):
            is_new_block = texts and not _runs_on(before, part, texts[-1][-1:], text[:1])
            texts += ["\n", text] if is_new_block else [text]
            before = part
            continue
        elif not is_tool_part(part):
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


def without_reasoning(text: Any, counts: Counter[str]) -> Any:
    """Give an answer without passages such as <think>...</think>, or None if nothing is left."""
    if not isinstance(text, str) or not any(word in text for word in _IN_EVERY_TAG):
        return text
    leading = _LEADING_THOUGHT.match(text)
    rest = text[leading.end() :] if leading else text
    if found := bool(leading) + sum(not code for code in _LATER_THOUGHT.findall(rest)):
        counts[REASONING] += found
        return _LATER_THOUGHT.sub(lambda match: match[1] or "", rest) or None
    return text


def calls_tool(item: Fields) -> bool:
    """Tell whether a message has a call in a field of its own, as in OpenAI's format."""
    calls = (item.get("tool_calls"), item.get("function_call"))
    return any(call and not is_missing(call) and call != "[]" for call in calls)


def without_inline_calls(content: Any, has_result: bool) -> tuple[Any, bool]:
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
