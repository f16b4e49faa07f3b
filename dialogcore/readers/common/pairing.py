"""How a dialogue's records become turns: put in order, read as messages, and paired.

An assistant's message answers the message before it.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from itertools import chain, pairwise, product
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import fields
from dialogcore.readers.common.fields import OF_ANSWER, listed, name_columns
from dialogcore.readers.common.messages import Layout, Message, read_message, read_turn
from dialogcore.readers.common.source import BadRecord, Record, Source
from dialogcore.readers.json_input import MAX_CHARACTERS, MAX_TURNS
from dialogcore.readers.options import Kind, ReadOptions, is_generic, normalize_role
from dialogcore.storage.schemas import EVIDENCE
from dialogcore.storage.spool import Spool
from dialogcore.transcripts import Transcript, Turn, count_characters, disclosed

MAX_DIALOGUE_CHARACTERS = 100_000_000
_DATES = ("%m %d %Y", "%d %m %Y", "%m %d %y", "%d %m %y", "%Y %m %d", "%d %b %Y", "%b %d %Y")
_TIMES = (" %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", "")


@dataclass(slots=True)
class Draft:
    """A dialogue whose messages aren't turns yet. None stands for a skipped record."""

    place: str
    dialogue: Transcript
    messages: list[Message | None] = field(default_factory=list)
    questions: list[Turn] = field(default_factory=list)
    """Its side questions."""
    evidence: dict[int, list[str]] = field(default_factory=dict)
    """By a question's index, the ids of the messages that a benchmark labels as answering it."""
    message_id: str = ""
    """The column of those ids."""


class Transcripts:
    """Drafts, paired into turns and checked. They are kept on disk, and can be iterated again."""

    def __init__(self, drafts: Iterable[Draft], source: Source) -> None:
        self._spool, columns = Spool[tuple[str, Transcript]](), Counter[str]()
        drafts, options = _resolve_roles(iter(drafts), source)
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
                _add_side_questions(draft, source.counts)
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


def _resolve_roles(drafts: Iterator[Draft], source: Source) -> tuple[Iterable[Draft], ReadOptions]:
    """Check the user's roles against the file's, and see whether "system" is its assistant."""
    held, seen, after_question = Spool[Draft](), Counter[str](), Counter[str]()
    kinds: set[Kind] = set()
    for draft in drafts:
        held.add("", draft)
        # A reader may add roles of its format when it starts.
        options = source.options
        spoken = [normalize_role(m.role) for m in draft.messages if m and m.role]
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
    return {
        k: own
        for k, own in given.items()
        if own and seen.keys().isdisjoint(map(normalize_role, own))
    }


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


def _add_side_questions(draft: Draft, counts: Counter[str]) -> None:
    """Put the questions after the messages, with their evidence as turn numbers."""
    numbers = {
        _plain_id(name): number
        for number, turn in enumerate(draft.dialogue.turns if draft.evidence else (), start=1)
        for column in (draft.message_id, OF_ANSWER + draft.message_id)
        for name in turn.columns.get(column, "").splitlines()
    }
    for index, ids in draft.evidence.items():
        found = [numbers[name] for name in map(_plain_id, ids) if name in numbers]
        counts["evidence_left_out_as_it_names_no_message"] += len(ids) - len(found)
        draft.questions[index].columns[EVIDENCE] = json.dumps(sorted(set(found)))
    draft.dialogue.turns += draft.questions


def _plain_id(name: str) -> str:
    """Give an id as it is compared. pandas may have written 4 as 4.0."""
    return name.strip().removesuffix(".0")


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
    if not dialogue.messages:
        raise BadRecord(
            f"dialogue {dialogue.id} has no text from a user or an assistant. Remove it."
        )
    for size, unit, limit in (
        (len(dialogue.messages), "turns", MAX_TURNS),
        (sum(turn.is_side for turn in dialogue.turns), "side questions", MAX_TURNS),
        (count_characters(dialogue), "characters", MAX_DIALOGUE_CHARACTERS),
    ):
        if size > limit:
            raise BadRecord(
                f"dialogue {dialogue.id} has {size:,} {unit}, and the limit is {limit:,}. Split it."
            )


def sort_key(value: Any, name: str) -> Decimal:
    """Give a number, or an ISO 8601 time in seconds, by which messages are ordered."""
    if fields.is_missing(value) or not (text := str(value).strip()):
        raise BadRecord(f"has no {name}. Fill it in on every record.")
    with suppress(InvalidOperation):
        if (number := Decimal(text)).is_finite():
            return number
    try:
        time = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        raise BadRecord(
            f"{name}: should be a number or a time such as 2024-01-31T09:30:00, but is "
            f"{text!r:.40}. Correct it."
        ) from None
    return Decimal(time.replace(tzinfo=time.tzinfo or UTC).timestamp())


def usable_keys(items: Sequence[Record], name: str | None) -> list[Decimal] | None:
    """Give the items' values in a field, if each has a number or a time there."""
    with suppress(BadRecord):
        return [sort_key(item.fields.get(name), name) for item in items] if name else None
    return None


def in_order(
    items: Sequence[Record], order: str | None, layout: Layout, source: Source
) -> Sequence[Record]:
    """Sort a dialogue's items by the field `order` or, with none, by their time stamps."""
    time = next((name for name, column in layout.renamed.items() if column == "timestamp"), None)
    stamps = [item.fields.get(time or "") for item in items]
    keys = usable_keys(items, order or time)
    readings: list[Any] = [keys] if keys else list(_spreadsheet_times(stamps))
    if not readings:
        if any(stamps) and len(items) > 1:
            source.counts["dialogues_left_in_file_order_as_a_time_is_missing_or_unreadable"] += 1
        return items
    kinds = [source.options.kind_of(item.fields.get(layout.role or "")) for item in items]
    orders = [_sorted_places(keys, kinds, order in fields.ORDER) for keys in readings]
    if list(range(len(items))) in orders:
        return items
    if orders.count(orders[0]) < len(orders):
        raise BadRecord(
            f"{time}: the order depends on whether day or month comes first in times such as "
            f"{stamps[0]!r}. Write them as 2024-01-31 09:30:00."
        )
    if not order:
        source.counts["dialogues_put_in_order_of_time"] += 1
    return [items[place] for place in orders[0]]


def _spreadsheet_times(stamps: Sequence[Any]) -> Iterator[list[datetime]]:
    """Yield the times as each format that fits them all would read them."""
    texts = [" ".join(re.split(r"[\s,./-]+", str(stamp).strip())) for stamp in stamps]
    for date, time in product(_DATES, _TIMES) if all(stamps) else ():
        with suppress(ValueError):
            yield [datetime.strptime(text, date + time) for text in texts]


def _sorted_places(keys: Sequence[Any], kinds: list[Kind], are_turns: bool) -> list[int]:
    ties, sharing = list(range(len(keys))), Counter(keys)
    is_backwards = keys[0] > keys[-1] and all(a >= b for a, b in pairwise(keys))
    if are_turns:
        # A question and its answer may share a number, and a sorted sheet may have swapped them.
        ties = [sharing[k] == 2 and kind == "answer" for k, kind in zip(keys, kinds, strict=True)]
    elif is_backwards and kinds[-2:] != ["question", "answer"]:
        # A newest-first file has the messages of one minute backwards too, unless it lists pairs.
        ties.reverse()
    return sorted(range(len(keys)), key=lambda place: (keys[place], ties[place]))


def add_items(
    draft: Draft,
    items: Sequence[Record],
    layout: Layout,
    source: Source,
    checking: Callable[[str], AbstractContextManager[None]] | None = None,
) -> Draft:
    """Add items to a draft as messages or whole turns. `checking` gets an item's fault."""
    for item, after in zip(items, [*(item.fields for item in items[1:]), None], strict=True):
        message = None
        with (checking or source.checking)(item.place):
            if layout.is_turn:
                draft.dialogue.turns.append(read_turn(item.fields, layout, source))
            else:
                message = read_message(item.fields, after, layout, source)
        draft.messages += [None, message] if item.follows_gap else [message]
    return draft
