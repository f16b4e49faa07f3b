"""The UI's history: the Prefect server's SQLite database, and killed runs marked as crashed.

Prefect would show a killed run as running for ever. So a flow's process holds a lock on a file that
is named after its run, and a file that the server can lock belongs to a run that was killed.
"""

import asyncio
import fcntl
import os
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import httpx
from platformdirs import user_cache_path

from dialogcore.runtime.sources import package_version
from dialogcore.storage.files import published_file

_NAME = "prefect.db"
RUNS_VARIABLE = "TURNPATH_RUN_LOCKS"
"""Names the folder of the runs' locks. It is unset where the server is the user's own."""
_CHECK_SECONDS = 2
_UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}
_CRASHED = {"state": {"type": "CRASHED", "message": "The process was killed."}, "force": True}


def discard_damaged_database(home: Path) -> None:
    if (home / _NAME).exists() and _is_damaged(home / _NAME):
        (home / _NAME).replace(home / "damaged.db")
        print(f"{home / _NAME} was damaged, so the UI's history starts anew.", file=sys.stderr)


def create_database(home: Path) -> None:
    """Make an empty database. Prefect's migrations take ten seconds, so their result is cached."""
    database = home / _NAME
    if database.exists():
        return
    for journal in home.glob(f"{_NAME}-*"):
        journal.unlink()
    empty = user_cache_path("turnpath") / f"prefect-{package_version('prefect')}.db"
    with suppress(OSError):
        if empty.stat().st_size and not _is_damaged(empty):
            with published_file(database) as draft:
                shutil.copyfile(empty, draft)
            return
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())
    # The user's settings may have put the database elsewhere, and the cache may be read-only.
    with suppress(OSError, sqlite3.Error), published_file(empty) as draft:
        uri = f"{database.as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.execute("VACUUM INTO ?", [str(draft)])


def _is_damaged(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database)) as connection:
            return connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.OperationalError:
        # A full disk or a lock is no damage.
        return False
    except sqlite3.DatabaseError:
        return True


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
