"""How messages form turns: an assistant's message answers the message before it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import roles
from dialogcore.readers.common.columns import OF_ANSWER, name_columns
from dialogcore.readers.common.fields import listed
from dialogcore.readers.common.messages import Message
from dialogcore.readers.common.source import BadRecord, Source
from dialogcore.readers.json_input import MAX_CHARACTERS, MAX_TURNS
from dialogcore.readers.options import ReadOptions
from dialogcore.transcripts import Transcript, Turn, disclosed


@dataclass(slots=True)
class Draft:
    """A dialogue whose messages aren't turns yet. None stands for a skipped record."""

    place: str
    dialogue: Transcript
    messages: Sequence[Message | None] = field(default_factory=list)


def to_transcripts(drafts: Iterable[Draft], source: Source) -> list[Transcript]:
    """Pair each draft's messages into turns, check it, and name the user's own columns."""
    drafts = list(drafts)
    options = _settled_roles(drafts, source)
    dialogues, first_seen = [], dict[str, str]()
    for draft in drafts:
        with source.checking(draft.place):
            dialogue = draft.dialogue
            if dialogue.id in first_seen:
                raise BadRecord(
                    f"dialogue {dialogue.id} already stands at {first_seen[dialogue.id]}. Keep "
                    "one, or give each its own id."
                )
            _add_turns(dialogue, draft.messages, options, source.counts)
            _check_length(dialogue)
            first_seen[dialogue.id] = draft.place
            dialogues.append(dialogue)
    name_columns(dialogues, source.counts)
    return dialogues


def _settled_roles(drafts: Sequence[Draft], source: Source) -> ReadOptions:
    """Check the user's roles against the file's, and see whether "system" is its assistant."""
    options = source.options
    spoken = [[roles.folded(m.role) for m in d.messages if m and m.role] for d in drafts]
    seen = Counter(role for dialogue in spoken for role in dialogue)
    kinds = {role: roles.kind_of(role, options) for role in seen}
    given = {"asking": options.asking_roles, "answering": options.answering_roles}
    for flag, named in given.items():
        if named and "other" in kinds.values() and not seen.keys() & map(roles.folded, named):
            raise TurnpathError(
                f"{source.path}: no message has a role of --{flag}-roles ({listed(named)}). Its "
                f"roles are {listed(role for role, _ in seen.most_common(20))}."
            )
    if "answer" in kinds.values() or kinds.get("system") != "instruction":
        return options
    # Task-oriented corpora call the assistant "system", and it replies to most questions there.
    pairs = (pair for dialogue in spoken for pair in pairwise(dialogue))
    after_question = [second for first, second in pairs if kinds[first] == "question"]
    if 2 * after_question.count("system") <= len(after_question):
        return options
    source.counts["system_messages_read_as_answers"] += seen["system"]
    return replace(options, answering_roles=(*options.answering_roles, "system"))


def _add_turns(
    dialogue: Transcript,
    messages: Iterable[Message | None],
    options: ReadOptions,
    counts: Counter[str],
) -> None:
    turns, can_answer = dialogue.turns, False
    for message in messages:
        if message is None:
            can_answer = False
            continue
        kind = roles.kind_of(message.role, options)
        if kind == "tool" or (message.is_tool_call and not (message.text or "").strip()):
            counts["tool_messages_left_out"] += 1
            continue
        if message.is_tool_call:
            counts["tool_calls_left_out_of_answers"] += 1
        if message.text is None:
            counts["messages_left_out_as_empty"] += 1
        elif kind == "instruction" and not turns:
            dialogue.caption = "\n".join(filter(None, [dialogue.caption, message.text]))
        elif kind == "answer":
            if not can_answer or _is_full(turns[-1], message.text):
                turns.append(Turn(""))
            _add_answer(turns[-1], message, counts)
            can_answer = True
        else:
            can_answer = kind != "instruction"
            if message.role and kind != "question":
                counts["messages_of_other_roles_kept_as_turns"] += 1
            role = (message.role or "").strip() or None
            speaker = _speaker(message) if kind == "question" else message.name or role
            turns.append(Turn(message.text, None, speaker, dict(message.columns)))


def _is_full(turn: Turn, more: str) -> bool:
    return bool(turn.answer and len(turn.answer) + len(more) >= MAX_CHARACTERS)


def _add_answer(turn: Turn, message: Message, counts: Counter[str]) -> None:
    text = disclosed(message.text)
    if turn.answer and text:
        counts["assistant_messages_joined_to_the_answer_before"] += 1
        text = f"{turn.answer}\n{text}"
    turn.answer = text or turn.answer or text
    speaker = _speaker(message)
    for name, value in (message.columns | ({"speaker": speaker} if speaker else {})).items():
        earlier = turn.columns.get(OF_ANSWER + name, value)
        turn.columns[OF_ANSWER + name] = value if earlier == value else f"{earlier}\n{value}"


def _speaker(message: Message) -> str | None:
    is_name = message.role and not roles.is_generic(message.role)
    return message.name or (message.role.strip() if message.role and is_name else None)


def _check_length(dialogue: Transcript) -> None:
    if not dialogue.turns:
        raise BadRecord(
            f"dialogue {dialogue.id} has no text from a user or an assistant. Remove it."
        )
    if len(dialogue.turns) > MAX_TURNS:
        raise BadRecord(
            f"dialogue {dialogue.id} has {len(dialogue.turns):,} turns, and the limit is "
            f"{MAX_TURNS:,}. Split it."
        )
