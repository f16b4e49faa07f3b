"""Examples from plain dialogues: each reply, among replies of other dialogues."""

import random
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, starmap
from operator import attrgetter

import pyarrow as pa

from dialogcore.errors import TurnpathError
from dialogcore.replies import replies
from dialogcore.storage.examples import ExampleRecord, example_shards
from dialogcore.text.cleanup import fold

# No model reads more, and a long dialogue's contexts would otherwise grow with its square.
MAX_CONTEXT = 100
_GROUP = attrgetter("group")


@dataclass
class Reply:
    text: str
    group: str
    """Of its dialogue."""
    messages: list[tuple[str, str | None]]
    """The text and speaker of its dialogue's messages."""
    place: int
    """How many of those come before it."""
    is_target: bool


def find_replies(
    dialogues: pa.Table, turns: pa.Table, targets: Mapping[str, Sequence[int]], counts: Counter[str]
) -> list[Reply]:
    """Give one split's replies in file order. `targets` has each dialogue's target turns."""
    heads = {row["dialogue_id"]: row for row in dialogues.to_pylist()}
    rows = zip(turns.to_pylist(), replies(turns), strict=True)
    by_dialogue = {name: list(own) for name, own in groupby(rows, lambda r: r[0]["dialogue_id"])}
    found = []
    for name in sorted(heads, key=lambda name: heads[name]["position"]):
        said: list[tuple[str, str | None]] = []
        chosen = set(targets.get(name, ()))
        for turn, reply in by_dialogue[name]:
            # A side question goes into a copy, which no later turn reads.
            messages = said[-MAX_CONTEXT:] if turn["asked_after"] else said
            messages += [(turn["question"], turn["speaker"])] if turn["question"].strip() else []
            if reply is None or not reply.strip() or not messages:
                counts["turns_without_a_context_or_reply"] += 1
            else:
                group, is_target = heads[name]["group"] or name, turn["turn"] in chosen
                found.append(Reply(reply, group, messages, len(messages), is_target))
            messages += [(turn["answer"], None)] if turn["answer"] else []
    return found


def mine_examples(
    split: str, own: Sequence[Reply], spare: Sequence[Reply], candidates: int
) -> Iterator[Mapping[str, pa.Table]]:
    """Give shards with an example for each target, numbered from 1, with that many candidates.

    Wrong ones are targets of the split's other groups and, if those are too few, `spare` replies.
    """
    own = [reply for reply in own if reply.is_target]
    rng, pools = random.Random(0), (_Pool(own), _Pool(spare))

    def record(number: int, reply: Reply) -> ExampleRecord:
        texts = [reply.text, *_negatives(reply, pools, candidates - 1, rng)]
        if len(texts) == 1:
            raise TurnpathError(
                f"split {split}: no other dialogue has a different reply to offer as a wrong "
                "candidate. Add dialogues, or take the corpus out of corpora.stm."
            )
        rng.shuffle(texts)
        context = reply.messages[max(reply.place - MAX_CONTEXT, 0) : reply.place]
        options = [(f"C{index}", text, text == reply.text) for index, text in enumerate(texts)]
        return ExampleRecord(str(number), context, options, group=reply.group)

    return example_shards(starmap(record, enumerate(own, start=1)), split)


class _Pool:
    """Replies sorted by group, so that those of all other groups can be drawn without a search."""

    def __init__(self, replies: Sequence[Reply]) -> None:
        self._replies = sorted(replies, key=_GROUP)

    def sample(self, count: int, other_than: str, rng: random.Random) -> list[str]:
        start = bisect_left(self._replies, other_than, key=_GROUP)
        own = bisect_right(self._replies, other_than, key=_GROUP) - start
        others = len(self._replies) - own
        places = rng.sample(range(others), min(count, others))
        return [self._replies[place + own * (place >= start)].text for place in places]


def _negatives(reply: Reply, pools: Sequence[_Pool], count: int, rng: random.Random) -> list[str]:
    """Draw wrong replies. Texts that differ only in case or spacing count as one."""
    taken = {fold(reply.text): reply.text}
    for text in (text for pool in pools for text in pool.sample(10 * count, reply.group, rng)):
        taken.setdefault(fold(text), text)
        if len(taken) > count:
            break
    return list(taken.values())[1:]
