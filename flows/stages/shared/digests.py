"""Digests of the shards of some splits, which stand for those splits in dvc.yaml."""

from collections.abc import Collection, Iterable
from pathlib import Path

from dialogcore.runtime.sources import file_digest
from dialogcore.storage.tables import list_shards, shard_path, shard_split


def shard_digests(folder: Path, tables: Iterable[str], splits: Collection[str]) -> dict[str, str]:
    """Give a digest for each shard of these tables and splits, by its path."""
    shards = ((t, s) for t in tables for s in list_shards(folder, t) if shard_split(s) in splits)
    paths = (shard_path(folder, table, shard) for table, shard in shards)
    return {path.as_posix(): file_digest(path)[:16] for path in paths}
