"""The dialogues to train on, and those to choose the best epoch with, shard by shard."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.reports.counts import counts_in_line
from dialogcore.storage.tables import list_shards, read_shards
from dialogcore.targets import Targets, find_targets
from pdc.config import Captions
from pdc.data.dialogues import TEXT_TABLES, Dialogue, Features, gather_dialogues, shuffle_key


@dataclass
class Shard:
    """Some of a shard's dialogues. They are read each time, so that they need not be held."""

    tables: Path
    name: str
    targets: dict[str, list[int]]
    """Its dialogues' ids, each with the numbers of its target turns."""
    captions: Captions
    videos: Mapping[str, Features]
    table_names: Sequence[str]

    def __len__(self) -> int:
        return len(self.targets)

    def __iter__(self) -> Iterator[Dialogue]:
        read = {table: read_shards(self.tables, table, [self.name]) for table in self.table_names}
        for dialogue in gather_dialogues(read, self.captions):
            if targets := set(self.targets.get(dialogue.dialogue_id, ())):
                for number, turn in enumerate(dialogue.turns, start=1):
                    turn.is_history_only = number not in targets
                dialogue.video = self.videos.get(dialogue.dialogue_id, {})
                yield dialogue


def pdc_targets(
    tables: Path, train: str, others: Iterable[str], about_videos: bool
) -> dict[str, Targets]:
    """Find each split's targets. Turns under other captions, or about other videos, differ."""
    context = ["dialogue_id"] if about_videos else ["caption", "summary"]
    return find_targets(tables, train, others, context, prefer_answers=True)


def training_data(
    tables: Path,
    train: str,
    valid: str | None,
    held_out_share: float,
    captions: Captions,
    videos: Mapping[str, Features],
    table_names: Sequence[str] = (*TEXT_TABLES, "edges", "paths"),
    targets: Mapping[str, Targets] | None = None,
) -> tuple[list[Shard], list[Shard]]:
    """Give the shards to train on, and those to validate on.

    With no `valid` split, a share of `train` is held out, chosen by id and not by the seed.
    Dialogues of one group stay on the same side. `targets` are the splits' `pdc_targets`.
    """
    found = targets or pdc_targets(tables, train, filter(None, [valid]), about_videos=False)

    def shards(split: str) -> list[Shard]:
        return [
            Shard(tables, name, own, captions, videos, table_names)
            for name, own in _by_shard(tables, split, found[split])
        ]

    training = shards(train)
    if valid is not None:
        return training, shards(valid)
    groups = {name: group for shard in training for name, group in _groups(shard)}
    ordered = sorted(set(groups.values()), key=shuffle_key)
    count = max(round(len(ordered) * held_out_share), 1)
    if count >= len(ordered):
        raise TurnpathError(
            f"{tables}: split '{train}' has too few answered dialogues ({len(ordered)}) to hold "
            "some out. Dialogues of one group count as one. Add dialogues, or name a split as the "
            "corpus's `valid` in params.yaml."
        )
    held_groups = set(ordered[:count])
    held = {name for name, group in groups.items() if group in held_groups}
    return select_dialogues(training, groups.keys() - held), select_dialogues(training, held)


def _groups(shard: Shard) -> Iterator[tuple[str, str]]:
    """Yield each dialogue's id and group. One without a group is a group of its own."""
    for row in read_shards(shard.tables, "dialogues", [shard.name]).to_pylist():
        if row["dialogue_id"] in shard.targets:
            yield row["dialogue_id"], row["group"] or row["dialogue_id"]


def select_dialogues(shards: list[Shard], ids: Set[str]) -> list[Shard]:
    """Give the shards with only the dialogues in `ids`, leaving out those that have none."""
    kept = ({name: own for name, own in shard.targets.items() if name in ids} for shard in shards)
    return [replace(shard, targets=own) for shard, own in zip(shards, kept, strict=True) if own]


def _by_shard(
    tables: Path, split: str, targets: Targets
) -> Iterator[tuple[str, dict[str, list[int]]]]:
    if not targets.turns:
        reasons = f" Left out: {counts_in_line(targets.left_out)}." if targets.left_out else ""
        raise TurnpathError(
            f"{tables}: split '{split}' has no replies to train or validate on.{reasons} Add "
            "answered dialogues to it."
        )
    for shard in list_shards(tables, "turns", split):
        ids = read_shards(tables, "dialogues", [shard])["dialogue_id"].to_pylist()
        if own := {name: targets.turns[name] for name in ids if name in targets.turns}:
            yield shard, own
