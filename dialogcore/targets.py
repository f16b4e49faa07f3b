"""Which turns' replies are trained on or scored. All other turns are history alone."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from dialogcore.replies import replies
from dialogcore.storage.tables import list_shards, read_shards
from dialogcore.text.cleanup import fold

# An answer that was joined from several messages has a line for each one's weight.
_ZERO = re.compile(r"^\s*(0+([.,]0*)?|false)\s*$", re.IGNORECASE | re.MULTILINE)


@dataclass
class Targets:
    turns: dict[str, list[int]] = field(default_factory=dict)
    """The numbers of each dialogue's target turns. A dialogue with none has no entry."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many replies, or whole dialogues, are no targets, by the reason."""


class _Reply(NamedTuple):
    turn: int
    context: bytes
    """A digest of all that comes before it."""
    key: bytes
    """A digest of that and the reply."""
    has_weight: bool
    is_next_message: bool


def find_targets(
    tables: Path,
    train: str,
    others: Iterable[str] = (),
    context: Sequence[str] = (),
    prefer_answers: bool = False,
) -> dict[str, Targets]:
    """Give the targets of the split `train`, and those of `others`, which exclude all of its turns.

    Turns are the same if their replies and all texts before those are, apart from letter case and
    spacing, and so are the `context` columns of `dialogues`. A repeated turn is a target in its
    longest dialogue alone, since a dialogue's targets share one pass. With `prefer_answers`, a
    dialogue of plain messages that has answered side questions has only those as targets.
    """
    found, trained = {}, set[bytes]()
    for split in dict.fromkeys([train, *others]):
        found[split] = targets = Targets()
        owners: dict[bytes, tuple[int, str, int]] = {}
        for name, own in _dialogues(tables, split, context):
            if split == train:
                trained.update([own[-1].context], (reply.key for reply in own))
            # Its last reply doesn't count, as preference data repeats all that comes before it.
            elif not trained.isdisjoint((own[-1].context, own[-1].key)):
                targets.left_out["copies_of_training_dialogues"] += 1
                continue
            answers_alone = prefer_answers and not own[-1].is_next_message
            for reply in own:
                if answers_alone and reply.is_next_message:
                    targets.left_out["messages_before_answered_side_questions"] += 1
                elif not reply.has_weight:
                    targets.left_out["replies_of_weight_0"] += 1
                elif split != train and reply.key in trained:
                    targets.left_out["turns_that_training_has"] += 1
                else:
                    targets.left_out["repeated_turns"] += reply.key in owners
                    place = (-len(own), name, reply.turn)
                    owners[reply.key] = min(owners.get(reply.key, place), place)
        for _, name, turn in sorted(owners.values()):
            targets.turns.setdefault(name, []).append(turn)
        targets.left_out = +targets.left_out
    return found


def target_pairs(
    tables: Path, split: str, turns: Mapping[str, Sequence[int]]
) -> Iterator[tuple[str, str]]:
    """Yield the question and the reply of each of a split's `turns`."""
    for shard in list_shards(tables, "turns", split):
        rows = read_shards(tables, "turns", [shard])
        for row, reply in zip(rows.to_pylist(), replies(rows), strict=True):
            if reply is not None and row["turn"] in turns.get(row["dialogue_id"], ()):
                yield row["question"], reply


def _dialogues(
    tables: Path, split: str, context: Sequence[str]
) -> Iterator[tuple[str, list[_Reply]]]:
    """Yield the id and the replies of each dialogue that has any."""
    for shard in list_shards(tables, "turns", split):
        heads, turns = (read_shards(tables, table, [shard]) for table in ("dialogues", "turns"))
        about = {row["dialogue_id"]: [row[name] for name in context] for row in heads.to_pylist()}
        rows = turns.append_column("given", [replies(turns)]).to_pylist()
        for name, own in groupby(rows, itemgetter("dialogue_id")):
            if found := list(_replies(list(own), about[name])):
                yield name, found


def _replies(rows: list[dict[str, Any]], about: list[str | None]) -> Iterator[_Reply]:
    # Not folded, since ids may differ in letter case alone.
    so_far = repr(about).encode()
    for row, following in zip_longest(rows, rows[1:]):
        context, is_message = _digest(so_far, row["question"]), row["asked_after"] is None
        so_far = context if is_message else so_far
        if row["given"] is None:
            continue
        key, holder = _digest(context, row["given"]), following
        if row["answer"] is not None:
            so_far, holder = key if is_message else so_far, row
        weight = holder.get("answer_weight") or holder.get("weight") or ""
        yield _Reply(row["turn"], context, key, not _ZERO.search(weight), row["answer"] is None)


def _digest(before: bytes, text: str) -> bytes:
    return hashlib.blake2b(before + fold(text).encode(), digest_size=12).digest()
