"""The dialogues to train on, and those to choose the best epoch with, shard by shard."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.replies import replies
from dialogcore.storage.tables import list_shards, read_shards
from pdc.config import Captions
from pdc.data.dialogues import TRAINING_TABLES, Dialogue, Features, gather_dialogues, shuffle_key


@dataclass
class Shard:
    """Some of a shard's dialogues. They are read each time, so that they need not be held."""

    tables: Path
    name: str
    ids: set[str]
    captions: Captions
    videos: Mapping[str, Features]
    with_relevance: bool = False

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Dialogue]:
        names = (*TRAINING_TABLES, "relevance") if self.with_relevance else TRAINING_TABLES
        read = {table: read_shards(self.tables, table, [self.name]) for table in names}
        for dialogue in gather_dialogues(read, self.captions):
            if dialogue.dialogue_id in self.ids:
                dialogue.video = self.videos.get(dialogue.dialogue_id, {})
                yield dialogue


def training_data(
    tables: Path,
    train: str,
    valid: str | None,
    held_out_share: float,
    captions: Captions,
    videos: Mapping[str, Features],
    with_relevance: bool = False,
) -> tuple[list[Shard], list[Shard]]:
    """Give the shards to train on, and those to validate on.

    With no `valid` split, a share of `train` is held out, chosen by id and not by the seed.
    Dialogues of one group stay on the same side.
    """
    training = _answered(tables, train, captions, videos, with_relevance)
    if valid is not None:
        return training, _answered(tables, valid, captions, videos, with_relevance)
    groups = {name: group for shard in training for name, group in _groups(shard)}
    ordered = sorted(set(groups.values()), key=shuffle_key)
    count = max(round(len(ordered) * held_out_share), 1)
    if count >= len(ordered):
        raise TurnpathError(
            f"{tables}: split '{train}' has too few answered dialogues ({len(ordered)}) to hold "
            "some out. Dialogues of one group count as one. Add dialogues, or name a validation "
            "split."
        )
    held_groups = set(ordered[:count])
    held = {name for name, group in groups.items() if group in held_groups}
    return select_dialogues(training, groups.keys() - held), select_dialogues(training, held)


def _groups(shard: Shard) -> Iterator[tuple[str, str]]:
    """Yield each dialogue's id and group. One without a group is a group of its own."""
    for row in read_shards(shard.tables, "dialogues", [shard.name]).to_pylist():
        if row["dialogue_id"] in shard.ids:
            yield row["dialogue_id"], row["group"] or row["dialogue_id"]


def select_dialogues(shards: list[Shard], ids: set[str]) -> list[Shard]:
    """Give the shards with only the dialogues in `ids`, leaving out those that have none."""
    return [replace(shard, ids=shard.ids & ids) for shard in shards if shard.ids & ids]


def _answered(
    tables: Path,
    split: str,
    captions: Captions,
    videos: Mapping[str, Features],
    with_relevance: bool,
) -> list[Shard]:
    shards = []
    for name in list_shards(tables, "turns", split):
        turns = read_shards(tables, "turns", [name])
        pairs = zip(turns["dialogue_id"].to_pylist(), replies(turns), strict=True)
        if ids := {dialogue_id for dialogue_id, reply in pairs if reply is not None}:
            shards.append(Shard(tables, name, ids, captions, videos, with_relevance))
    if not shards:
        raise TurnpathError(f"{tables}: split '{split}' has no replies to train or validate on.")
    return shards
