"""A folder for a stage's unfinished work, kept for as long as that work stays valid."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dialogcore.storage.files import remove_drafts, scratch_folder
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import tell
from turnpath.flows.runtime.work_times import timed_work
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.fingerprints import fingerprint

_KEPT_SECONDS = 14 * 24 * 3600


@contextmanager
def work_folder(job: Job, settings: object, inputs: Sequence[Path]) -> Iterator[Path]:
    """The same code, settings and input folders get the same folder. Success removes it."""
    stage = job.stage
    digest = hashlib.sha256(repr((fingerprint(stage, job.params), job.title, settings)).encode())
    for path in filter(Path.is_file, (p for folder in inputs for p in sorted(folder.rglob("*")))):
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    folder = layout.local_folder() / "work" / f"{stage}-{digest.hexdigest()[:16]}"
    lock = _lock(folder)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tell("Waiting for another run of this workspace, which is doing the same work.")
        lock.acquire()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        remove_drafts(folder, "**/")
        _remove_abandoned(folder.parent)
        with timed_work(resumes=any(folder.iterdir())):
            yield folder
        _remove(folder)
    finally:
        lock.release()


def _lock(folder: Path) -> FileLock:
    """Experiments run beside their workspace and share its folders, unseen by DVC's own lock."""
    return FileLock(folder.parent.with_name("locks") / folder.name)


def _remove_abandoned(folders: Path) -> None:
    for folder in folders.iterdir():
        with suppress(Timeout, FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                with _lock(folder).acquire(blocking=False):
                    _remove(folder)


def _remove(folder: Path) -> None:
    """All at once, or an interruption could leave marks that vouch for shards that are gone."""
    with scratch_folder(layout.local_folder()) as scratch:
        folder.rename(scratch / folder.name)
