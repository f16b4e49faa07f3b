"""Digests of the shards of some splits, which stand for those splits in dvc.yaml."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from dialogcore.storage.tables import list_shards, shard_path


def shard_digests(folder: Path, tables: Iterable[str], split: str) -> dict[str, str]:
    """Give a digest for each of a split's shards in some tables, by its path."""
    paths = (shard_path(folder, t, s) for t in tables for s in list_shards(folder, t, split))
    return {path.as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in paths}
