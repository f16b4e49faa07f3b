"""Splitting dialogues into training, validation and test sets that are alike and share no chat."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter
from os.path import commonprefix
from pathlib import Path

from networkx.utils import UnionFind

from dialogcore.errors import TurnpathError
from dialogcore.text.cleanup import fold
from dialogcore.transcripts import Transcript

_WIDTH = 8
"""A dialogue's signature has this many bytes of digest for each of its texts."""
_LONG_START = 6


@dataclass(slots=True)
class _Group:
    name: str
    places: list[int]
    size: int
    """How many texts it has, apart from those that repeat with all before them."""
    draw: float
    """A number from 0 to 1 that depends on its texts, and is independent of its size."""


def split_dialogues(
    dialogues: Iterable[Transcript], shares: Mapping[str, float], file: Path
) -> dict[str, dict[int, str]]:
    """Give each split's dialogues, as their places in `dialogues` with the name of their group.

    A split gets its share of the groups, and at least one. A group is the versions of one
    conversation, and whatever shares their `group`. The order of the file doesn't count.
    """
    groups = _stratified(_groups(dialogues), min(shares.values()) / sum(shares.values()))
    if len(groups) < len(shares):
        raise TurnpathError(
            f"{file}: has {len(groups)} distinct dialogues, too few for the splits "
            f"{', '.join(shares)}. Add dialogues, or use `turnpath graphs` for the tables alone."
        )
    largest = max(shares, key=shares.__getitem__)
    total, splits = sum(shares.values()), dict[str, dict[int, str]]()
    for split in sorted(shares, key=lambda split: (split == largest, split)):
        room = len(groups) - (len(shares) - len(splits) - 1)
        count = min(max(round(len(groups) * shares[split] / total), 1), room)
        total -= shares[split]
        splits[split] = dict(sorted((n, g.name) for g in groups[:count] for n in g.places))
        del groups[:count]
    return splits


def _stratified(groups: list[_Group], smallest_share: float) -> list[_Group]:
    """Shuffle the groups so that any run of them has all sizes in proportion.

    One that would take over the smallest split comes last, and so goes to the largest.
    """
    too_large = smallest_share * sum(group.size for group in groups)
    strata = defaultdict(list)
    for group in sorted(groups, key=lambda group: group.draw):
        strata[group.size.bit_length()].append(group)
    keyed = [
        ((group.size > too_large, (rank + group.draw) / len(stratum), group.draw), group)
        for stratum in strata.values()
        for rank, group in enumerate(stratum)
    ]
    return [group for _, group in sorted(keyed, key=itemgetter(0))]


def _groups(dialogues: Iterable[Transcript]) -> list[_Group]:
    signatures, names, joined = [], [], UnionFind()
    for dialogue in dialogues:
        texts = (
            text for t in dialogue.messages for text in (t.question, t.answer) if text is not None
        )
        signatures.append(b"".join(_digest(fold(text).encode()) for text in texts))
        names.append(dialogue.group or dialogue.id)
        if dialogue.group is not None:
            joined.union(_without_last_reply(signatures[-1]), dialogue.group)
    # Logs hold a conversation once for each of its lengths. In falling order, the shorter versions
    # follow a longest one. Each joins that one alone, or a lone greeting would join a whole corpus.
    longest: list[bytes] = []
    for start in sorted(set(map(_without_last_reply, signatures)), reverse=True):
        if longest and longest[-1].startswith(start):
            joined.union(longest[-1], start)
        else:
            longest.append(start)
    for branches in _branches_of_one_conversation(longest):
        joined.union(*branches)
    members = defaultdict(list)
    for place, signature in enumerate(signatures):
        members[joined[_without_last_reply(signature)]].append(place)
    groups = []
    for places in members.values():
        own = sorted(signatures[place] for place in places)
        draw = int.from_bytes(_digest(own[0])) / 256**_WIDTH
        groups.append(_Group(min(names[n] for n in places), places, _distinct_texts(own), draw))
    return groups


def _branches_of_one_conversation(signatures: list[bytes]) -> Iterator[list[bytes]]:
    """Yield the runs of sorted signatures that start alike, unless their start is a stock opening.

    It is one if half of all dialogues have it, or more than 2**n for its n texts, or more than 64.
    """
    waiting = [(0, signatures)] if signatures else []
    while waiting:
        shared, run = waiting.pop()
        if len(run) > min(2 ** min(shared, _LONG_START), max((len(signatures) - 1) // 2, 1)):
            following = itemgetter(slice(shared * _WIDTH, (shared + 1) * _WIDTH))
            waiting += [(shared + 1, list(own)) for _, own in groupby(run, following)]
        else:
            yield run


def _without_last_reply(signature: bytes) -> bytes:
    """Drop the last text's digest, since preference data repeats all that comes before it."""
    return signature[:-_WIDTH] or signature


def _distinct_texts(signatures: list[bytes]) -> int:
    repeated = sum(len(commonprefix(pair)) // _WIDTH for pair in pairwise(signatures))  # noqa: RUF071
    return sum(map(len, signatures)) // _WIDTH - repeated


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=_WIDTH).digest()
