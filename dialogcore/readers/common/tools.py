"""Recognising an assistant's tool calls, in the spellings that chat corpora use."""

import re
from typing import Any

from dialogcore.readers.common.fields import from_json_cell, is_missing
from dialogcore.readers.common.source import Fields

TOOL_FIELDS = ("tool_calls", "function_call", "tool_call_id")
# Llama's, Hermes's and Glaive's markers.
_INLINE_CALL = re.compile(
    r"<\|python_tag\|>.*|<tool_call>.*?(?:</tool_call>|\Z)|<functioncall>.*", re.DOTALL
)
_LLAMA_CALL = re.compile(r"\[\w[\w.]*\(.*\)\]|<function=.*</function>", re.DOTALL)
_CALL_KEYS = ({"name", "parameters"}, {"name", "arguments"})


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
