"""What a message's role makes it: a question, an answer, an instruction or a tool's traffic."""

from functools import lru_cache
from typing import Any, Literal
from unicodedata import normalize

from dialogcore.readers.options import ReadOptions

Kind = Literal["question", "answer", "instruction", "tool", "reasoning", "other"]
_ROLES: dict[Kind, str] = {
    "question": "user human question customer prompter",
    "answer": "assistant answer bot gpt model ai agent chatgpt chatbot",
    "instruction": "system developer",
    "reasoning": "reasoning thinking thought",
    "tool": (
        "tool function ipython observation function_call function_response function_call_output "
        "tool_call tool_calls tool_response tool_result"
    ),
}
_KINDS = {role: kind for kind, roles in _ROLES.items() for role in roles.split()}


@lru_cache(maxsize=4096)
def folded(role: str) -> str:
    """Give a role in the one spelling that is compared: "User:" is user."""
    return normalize("NFKC", role).strip().rstrip(".: ").lower()


def is_generic(role: str) -> bool:
    """Tell whether a role only says which side speaks, as "user" does, and names nobody."""
    return folded(role) in _KINDS


def kind_of(role: Any, options: ReadOptions) -> Kind:
    """Give a role's kind. The user's own roles come before the usual ones."""
    if not isinstance(role, str | int) or len(str(role)) > 200:
        return "other"
    return _kinds(options.asking_roles, options.answering_roles).get(folded(str(role)), "other")


@lru_cache(maxsize=16)
def _kinds(asking: tuple[str, ...], answering: tuple[str, ...]) -> dict[str, Kind]:
    kinds = dict(_KINDS)
    for role in asking:
        kinds[folded(role)] = "question"
    for role in answering:
        kinds[folded(role)] = "answer"
    return kinds
