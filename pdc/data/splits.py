"""The dialogues to train on, and those to choose the best epoch with, shard by shard."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dialogcore.errors import TurnpathError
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

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Dialogue]:
        read = {table: read_shards(self.tables, table, [self.name]) for table in TRAINING_TABLES}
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
) -> tuple[list[Shard], list[Shard]]:
    """With no `valid` split, a share of `train` is held out. Ids choose it, not the seed."""
    training = _answered(tables, train, captions, videos)
    if valid is not None:
        return training, _answered(tables, valid, captions, videos)
    ids = sorted((name for shard in training for name in shard.ids), key=shuffle_key)
    count = max(round(len(ids) * held_out_share), 1)
    if count >= len(ids):
        raise TurnpathError(
            f"{tables}: split '{train}' has too few answered dialogues ({len(ids)}) to hold "
            "some out. Add dialogues, or name a split in avsd.valid."
        )
    return select_dialogues(training, set(ids[count:])), select_dialogues(
        training, set(ids[:count])
    )


def select_dialogues(shards: list[Shard], ids: set[str]) -> list[Shard]:
    return [replace(shard, ids=shard.ids & ids) for shard in shards if shard.ids & ids]


def _answered(
    tables: Path, split: str, captions: Captions, videos: Mapping[str, Features]
) -> list[Shard]:
    shards = []
    for name in list_shards(tables, "turns", split):
        turns = read_shards(tables, "turns", [name])
        if ids := set(turns["dialogue_id"].filter(turns["answer"].is_valid()).to_pylist()):
            shards.append(Shard(tables, name, ids, captions, videos))
    if not shards:
        raise TurnpathError(f"{tables}: split '{split}' has no answers to train or validate on.")
    return shards
