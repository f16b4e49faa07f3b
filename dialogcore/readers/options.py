"""The user's names for a dialogue file's fields and roles, and what each role means."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal
from unicodedata import normalize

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


@dataclass(frozen=True)
class ReadOptions:
    """Each is a flag of the commands that read dialogues, and a key of a corpus in params.yaml."""

    id_field: str | None = None
    """The field that holds a dialogue's id."""
    text_field: str | None = None
    """The field that holds a message's text."""
    speaker_field: str | None = None
    """The field that holds a message's speaker or role."""
    order_field: str | None = None
    """The field that holds a message's place in its dialogue."""
    messages_field: str | None = None
    """The field that holds a dialogue's list of messages."""
    answer_field: str | None = None
    """The field that holds the answer, in a record that also holds its question."""
    asking_roles: tuple[str, ...] = ()
    """The roles that ask, separated by commas."""
    answering_roles: tuple[str, ...] = ()
    """The roles that answer, separated by commas."""
    skip_bad_records: bool = False
    """Skip and count bad records."""

    def named_fields(self) -> list[str]:
        """Give the names of the fields that the user chose."""
        chosen = (self.id_field, self.text_field, self.speaker_field, self.order_field)
        return [name for name in (*chosen, self.messages_field, self.answer_field) if name]

    def kind_of(self, role: Any) -> Kind:
        """Give a role's kind. The user's own roles come before the usual ones."""
        if not isinstance(role, str | int) or len(str(role)) > 200:
            return "other"
        return _kinds(self.asking_roles, self.answering_roles).get(
            normalize_role(str(role)), "other"
        )


@lru_cache(maxsize=4096)
def normalize_role(role: str) -> str:
    """Give a role in the one spelling that is compared: "User:" is user."""
    return normalize("NFKC", role).strip().rstrip(".: ").lower()


def is_generic(role: str) -> bool:
    """Tell whether a role only says which side speaks, as "user" does, and names nobody."""
    return normalize_role(role) in _KINDS


@lru_cache(maxsize=16)
def _kinds(asking: tuple[str, ...], answering: tuple[str, ...]) -> dict[str, Kind]:
    questions: dict[str, Kind] = dict.fromkeys(map(normalize_role, asking), "question")
    return _KINDS | questions | dict.fromkeys(map(normalize_role, answering), "answer")
