"""How messages form turns: an assistant's message answers the message before it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import OF_ANSWER, listed, name_columns
from dialogcore.readers.common.messages import Message
from dialogcore.readers.common.source import BadRecord, Source
from dialogcore.readers.json_input import MAX_CHARACTERS, MAX_TURNS
from dialogcore.readers.options import Kind, ReadOptions, folded, is_generic
from dialogcore.storage.spool import Spool
from dialogcore.transcripts import Transcript, Turn, count_characters, disclosed

MAX_DIALOGUE_CHARACTERS = 100_000_000


@dataclass(slots=True)
class Draft:
    """A dialogue whose messages aren't turns yet. None stands for a skipped record."""

    place: str
    dialogue: Transcript
    messages: list[Message | None] = field(default_factory=list)


class Transcripts:
    """Drafts, paired into turns and checked. They are kept on disk, and can be iterated again."""

    def __init__(self, drafts: Iterable[Draft], source: Source) -> None:
        self._spool, columns = Spool[tuple[str, Transcript]](), Counter[str]()
        drafts, options = _settled_roles(iter(drafts), source)
        for draft in drafts:
            dialogue = draft.dialogue
            _add_turns(dialogue, draft.messages, options, source.counts)
            if source.is_export and not dialogue.turns:
                source.counts["dialogues_left_out_as_empty"] += 1
                continue
            with source.checking(draft.place):
                if earlier := self._spool.under(dialogue.id):
                    raise BadRecord(
                        f"dialogue {dialogue.id} already stands at {earlier[0][0]}. Keep one, or "
                        "give each its own id."
                    )
                _check_length(dialogue)
                self._spool.add(dialogue.id, (draft.place, dialogue))
                columns.update(chain(dialogue.columns, *(turn.columns for turn in dialogue.turns)))
        self._names = name_columns(columns, source.counts)

    def __len__(self) -> int:
        return len(self._spool)

    def __iter__(self) -> Iterator[Transcript]:
        names = self._names
        for _, dialogue in self._spool:
            dialogue.columns = {names[k]: v for k, v in dialogue.columns.items() if k in names}
            for turn in dialogue.turns:
                turn.columns = {names[k]: v for k, v in turn.columns.items() if k in names}
            yield dialogue


def _settled_roles(drafts: Iterator[Draft], source: Source) -> tuple[Iterable[Draft], ReadOptions]:
    """Check the user's roles against the file's, and see whether "system" is its assistant."""
    held, seen, after_question = Spool[Draft](), Counter[str](), Counter[str]()
    kinds: set[Kind] = set()
    for draft in drafts:
        held.add("", draft)
        # A reader may add roles of its format when it starts.
        options = source.options
        spoken = [folded(m.role) for m in draft.messages if m and m.role]
        seen.update(spoken)
        kinds.update(options.kind_of(role) for role in spoken)
        pairs = pairwise(spoken)
        after_question.update(b for a, b in pairs if options.kind_of(a) == "question")
        if "answer" in kinds and not _unseen_roles(seen, options):
            return chain(held, drafts), options
    options = source.options
    for flag, named in _unseen_roles(seen, options).items() if "other" in kinds else ():
        raise TurnpathError(
            f"{source.path}: no message has a role of --{flag}-roles ({listed(named)}). Its "
            f"roles are {listed(role for role, _ in seen.most_common(20))}."
        )
    # Task-oriented corpora call the assistant "system", and it replies to most questions there.
    replies = 2 * after_question["system"] > after_question.total()
    if replies and "answer" not in kinds and options.kind_of("system") == "instruction":
        source.counts["system_messages_read_as_answers"] += seen["system"]
        options = replace(options, answering_roles=(*options.answering_roles, "system"))
    return held, options


def _unseen_roles(seen: Counter[str], options: ReadOptions) -> dict[str, tuple[str, ...]]:
    given = {"asking": options.asking_roles, "answering": options.answering_roles}
    return {k: own for k, own in given.items() if own and seen.keys().isdisjoint(map(folded, own))}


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
        kind = options.kind_of(message.role)
        if message.left_out:
            counts[message.left_out] += 1
        elif message.text is None or (kind == "other" and not message.text):
            counts["messages_left_out_as_empty"] += 1
            # A picture alone asks something new, unless a question is still open.
            can_answer = can_answer and (kind == "answer" or turns[-1].answer is None)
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
    is_name = message.role and not is_generic(message.role)
    return message.name or (message.role.strip() if message.role and is_name else None)


def _check_length(dialogue: Transcript) -> None:
    if not dialogue.turns:
        raise BadRecord(
            f"dialogue {dialogue.id} has no text from a user or an assistant. Remove it."
        )
    for size, unit, limit in (
        (len(dialogue.turns), "turns", MAX_TURNS),
        (count_characters(dialogue), "characters", MAX_DIALOGUE_CHARACTERS),
    ):
        if size > limit:
            raise BadRecord(
                f"dialogue {dialogue.id} has {size:,} {unit}, and the limit is {limit:,}. Split it."
            )
