"""Resuming interrupted work: its folder, that folder's fingerprint, and marks of finished shards.

The stages and `turnpath graphs` share this. Each decides where its folders lie, how they are
locked, and when an abandoned one is removed.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dialogcore.runtime.sources import source_identity
from dialogcore.storage.files import remove_drafts, remove_folder, write_json


def work_fingerprint(settings: object, inputs: Iterable[Path]) -> str:
    """Digest the `repr` of the settings, and the content of the input files and folders."""
    contents = [path.exists() and source_identity(str(path)) for path in inputs]
    return hashlib.sha256(repr((settings, contents)).encode()).hexdigest()[:16]


@contextmanager
def resumable_folder(work: Path) -> Iterator[Path]:
    """Yield the folder with whatever an earlier run finished in it. Only success removes it.

    The caller must hold a lock on it.
    """
    work.mkdir(parents=True, exist_ok=True)
    remove_drafts(work, "**/")
    yield work
    # All at once, or an interruption could leave marks of shards that are gone.
    remove_folder(work)


def unfinished_shards(work: Path, shards: Iterable[str]) -> list[str]:
    return [shard for shard in shards if not _mark(work, shard).exists()]


def run_and_mark(job: Callable[[str], Any], work: Path, shard: str) -> None:
    """Run the job on a shard, and then mark the shard as finished by storing the job's result."""
    write_json(_mark(work, shard), job(shard))


def shard_results(work: Path, shards: Iterable[str]) -> Iterator[Any]:
    """Yield what the job returned for each of these finished shards, as read back from JSON."""
    return (json.loads(_mark(work, shard).read_bytes()) for shard in shards)


def _mark(work: Path, shard: str) -> Path:
    return work / "done" / f"{shard}.json"
