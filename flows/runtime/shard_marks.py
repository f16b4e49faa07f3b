"""A worker's side of a shard: run the job, and last of all mark the shard as finished."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import write_json


def mark_path(work: Path, shard: str) -> Path:
    return work / "done" / f"{shard}.json"


def run_and_mark(shard: str, job: Callable[[str], Any], work: Path, workspace: Path) -> None:
    if not workspace.is_dir():
        raise TurnpathError(
            f"{workspace}: a Ray worker has no such folder. Mount the workspace at the same path "
            "on every machine."
        )
    # Jobs name files by relative paths, and a cluster's workers start elsewhere.
    os.chdir(workspace)
    write_json(mark_path(work, shard), job(shard))
