"""Splitting dialogues into training, validation and test sets, with no copy in two of them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pyarrow as pa
from networkx.utils import UnionFind

from dialogcore.errors import TurnpathError
from dialogcore.text.folding import fold
from dialogcore.transcripts import Transcript


def split_dialogues(
    dialogues: Sequence[Transcript], shares: Mapping[str, float], file: Path
) -> dict[str, list[Transcript]]:
    """Give each split its share of the groups of dialogues, and at least one.

    A group is a dialogue's copies and shorter versions, and whatever shares their `group`. The
    texts decide its split, so the order of the file doesn't.
    """
    groups = _groups(dialogues)
    if len(groups) < len(shares):
        raise TurnpathError(
            f"{file}: has {len(groups)} distinct dialogues, too few for the splits "
            f"{', '.join(shares)}. Add dialogues, or use `turnpath graphs` for the tables alone."
        )
    largest = max(shares, key=shares.__getitem__)
    total, splits = sum(shares.values()), dict[str, list[Transcript]]()
    for split in sorted(shares, key=lambda split: (split == largest, split)):
        room = len(groups) - (len(shares) - len(splits) - 1)
        count = min(max(round(len(groups) * shares[split] / total), 1), room)
        total -= shares[split]
        members = sorted(member for group in groups[:count] for member in group.items())
        splits[split] = [replace(dialogues[index], group=name) for index, name in members]
        del groups[:count]
    return splits


def _groups(dialogues: Sequence[Transcript]) -> list[dict[int, str]]:
    """Each maps its members' places to the group's name. They come in a pseudo-random order."""
    digests = [_prefix_digests((t.question, t.answer) for t in d.turns) for d in dialogues]
    keys = list(map(_content_key, digests))
    joined = UnionFind(keys)
    # Logs often hold a conversation once for each of its lengths. A record joins only one that
    # continues it, or a lone greeting would join all that start with it.
    unextended = {own[-1]: key for own, key in zip(digests, keys, strict=True)}
    for key, own in sorted(zip(keys, digests, strict=True)):
        for prefix in unextended.keys() & own[:-1]:
            joined.union(key, unextended.pop(prefix))
    for key, dialogue in zip(keys, dialogues, strict=True):
        if dialogue.group is not None:
            joined.union(key, dialogue.group)
    members = defaultdict(list)
    for index, key in enumerate(keys):
        members[joined[key]].append(index)
    ordered = sorted(members.values(), key=lambda group: min(keys[index] for index in group))
    return [
        dict.fromkeys(group, min(dialogues[n].group or dialogues[n].id for n in group))
        for group in ordered
    ]


def content_keys(turns: pa.Table) -> list[bytes]:
    """Give a key for each dialogue of one split's `turns`. Copies have the same."""
    columns = (turns[name].to_pylist() for name in ("dialogue_id", "question", "answer"))
    dialogues = groupby(zip(*columns, strict=True), key=lambda row: row[0])
    return [_content_key(_prefix_digests(row[1:] for row in rows)) for _, rows in dialogues]


def _prefix_digests(turns: Iterable[tuple[str, str | None]]) -> list[bytes]:
    """Give a digest of a dialogue's texts up to each one. Letter case and spacing don't count."""
    so_far, digests = hashlib.sha256(), []
    for text in (text for turn in turns for text in turn if text is not None):
        so_far.update(fold(text).encode() + b"\n")
        digests.append(so_far.digest()[:12])
    return digests


def _content_key(digests: Sequence[bytes]) -> bytes:
    """The last reply doesn't count, as preference data repeats all that comes before it."""
    return digests[max(len(digests) - 2, 0)]
