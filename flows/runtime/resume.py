"""Where a workspace keeps its stages' unfinished work, and for how long."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from dialogcore.runtime.resume import resumable_folder, work_fingerprint
from dialogcore.storage.files import remove_folder, write_json
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import tell
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.fingerprints import fingerprint

_KEPT_SECONDS = 14 * 24 * 3600


@contextmanager
def work_folder(
    job: Job, settings: object, inputs: Sequence[Path], timed_as: Sequence[Path] = ()
) -> Iterator[Path]:
    """Yield the stage's folder for this code, these settings and inputs. Success removes it.

    With `timed_as`, the work's time is recorded under the content that those files then have.
    """
    digest = work_fingerprint((fingerprint(job.stage, job.params), job.title, settings), inputs)
    folder = layout.local_folder() / "work" / f"{job.stage}-{digest}"
    lock = _lock(folder)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tell("Waiting for another run of this workspace, which is doing the same work.")
        lock.acquire()
    try:
        with resumable_folder(folder):
            _remove_abandoned(folder.parent)
            is_resumed, start = any(folder.iterdir()), _clocks()
            yield folder
            if timed_as and not is_resumed:
                times = {name: now - start[name] for name, now in _clocks().items()}
                write_json(layout.time_record(map(Path.read_bytes, timed_as)), times)
    finally:
        lock.release()


def _clocks() -> dict[str, float]:
    """Give the time by the clock, and the CPU time of this process and its ended workers."""
    return {"seconds": time.monotonic(), "cpu_seconds": sum(os.times()[:4])}


def _lock(folder: Path) -> FileLock:
    """Give a work folder's lock. Experiments share these folders, unseen by DVC's own lock."""
    return FileLock(folder.parent.with_name("locks") / folder.name)


def _remove_abandoned(folders: Path) -> None:
    for folder in folders.iterdir():
        with suppress(Timeout, FileNotFoundError):
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                with _lock(folder).acquire(blocking=False):
                    remove_folder(folder)
