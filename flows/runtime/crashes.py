"""Showing a killed run as crashed. Prefect would show it as running for ever.

A flow's process holds a lock on a file that is named after its run. The system frees that lock
however the process ends, so a file that the server can lock belongs to a run that was killed.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import httpx

RUNS_VARIABLE = "TURNPATH_RUN_LOCKS"
"""The folder of these files. It is unset where the server is the user's own."""
_CHECK_SECONDS = 2
_UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}
_CRASHED = {"state": {"type": "CRASHED", "message": "The process was killed."}, "force": True}


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def watched(run_id: str) -> Iterator[None]:
    """Have the server mark the run as crashed if this process dies inside the block."""
    if RUNS_VARIABLE not in os.environ:
        yield
        return
    draft = Path(os.environ[RUNS_VARIABLE], run_id)
    with draft.open("w") as file:
        # Locked before the server can find it.
        fcntl.flock(file, fcntl.LOCK_EX)
        lock = draft.rename(draft.with_suffix(".lock"))
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


def close_earlier_runs(api_url: str, before: datetime) -> None:
    """Mark the runs that an earlier server left unfinished as crashed."""
    started = {"start_time": {"before_": before.isoformat()}}
    for kind in ("task_runs", "flow_runs"):
        _crash(api_url, kind, {kind: _UNFINISHED | started})


def monitor_runs(api_url: str, folder: Path) -> None:
    """Mark each run as crashed whose lock in `folder` comes free. This never returns."""
    while True:
        for lock in folder.glob("*.lock"):
            with suppress(FileNotFoundError, httpx.HTTPError), lock.open() as file:
                # A run that ends by itself removes its file before it frees the lock.
                if try_lock(file) and lock.exists():
                    run = {"id": {"any_": [lock.stem]}}
                    _crash(api_url, "task_runs", {"flow_runs": run, "task_runs": _UNFINISHED})
                    _crash(api_url, "flow_runs", {"flow_runs": run | _UNFINISHED})
                    lock.unlink()
        time.sleep(_CHECK_SECONDS)


def _crash(api_url: str, kind: str, filters: dict[str, Any]) -> None:
    with httpx.Client(base_url=api_url, timeout=None, trust_env=False) as api:
        found = api.post(f"{kind}/filter", json=filters)
        for run in found.json() if found.is_success else ():
            api.post(f"{kind}/{run['id']}/set_state", json=_CRASHED)
