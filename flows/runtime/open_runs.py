"""Closing the runs that Prefect would show as running for ever: killed, or ended with no server.

A flow's process holds a lock on a file that is named after its run, and writes its final state
there. Once the server can lock that file, it closes what is open. An empty file means a kill.
"""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import httpx

from turnpath.flows.runtime.server import RUNS_VARIABLE, try_lock

Ending = dict[str, Any]
"""A final state's `type` and `message`."""
KILLED: Ending = {"type": "CRASHED", "message": "The process was killed."}
_CHECK_SECONDS = 2
_OPEN = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}


def without_time_left(tags: Iterable[str]) -> list[str]:
    return [tag for tag in tags if not tag.endswith(" left")]


@contextmanager
def watched(run_id: str) -> Iterator[Callable[[Ending], None]]:
    """Yield a function that notes the run's ending, for the server to apply if need be."""
    if RUNS_VARIABLE not in os.environ:
        yield lambda ending: None
        return
    draft, noted = Path(os.environ[RUNS_VARIABLE], run_id), KILLED

    def note(ending: Ending) -> None:
        nonlocal noted
        noted = ending
        with suppress(OSError):
            lock.write_text(json.dumps(ending))

    with draft.open("w") as file:
        # Locked before the server can find it.
        fcntl.flock(file, fcntl.LOCK_EX)
        lock = draft.rename(draft.with_suffix(".lock"))
        yield note
        # After any other ending, tasks may be left open.
        if noted["type"] == "COMPLETED":
            lock.unlink(missing_ok=True)


def monitor_runs(api_url: str, folder: Path, started: datetime) -> None:
    """Close an earlier server's runs, and then each whose lock comes free. This never returns."""
    api = httpx.Client(base_url=api_url, timeout=None, trust_env=False)
    with suppress(httpx.HTTPError):
        unwatched = {"not_any_": [lock.stem for lock in folder.glob("*.lock")]}
        earlier = {"id": unwatched, "start_time": {"before_": started.isoformat()}}
        close_runs(api.request, earlier, KILLED)
    ended = _ended(folder)
    while True:
        for lock, ending in ended.items():
            with suppress(httpx.HTTPError):
                close_runs(api.request, {"id": {"any_": [lock.stem]}}, ending)
                lock.unlink(missing_ok=True)
        ended = _ended(folder)
        # Meanwhile the last states of their tasks are recorded.
        time.sleep(_CHECK_SECONDS)


def _ended(folder: Path) -> dict[Path, Ending]:
    endings = {}
    for lock in folder.glob("*.lock"):
        with suppress(FileNotFoundError), lock.open() as file:
            if try_lock(file):
                endings[lock] = KILLED
                with suppress(ValueError):
                    endings[lock] = json.load(file)
    return endings


def close_runs(request: Callable[..., httpx.Response], flows: dict[str, Any], end: Ending) -> None:
    """Give this ending to the open flow runs that match the filter `flows`, and to open tasks."""

    def post(path: str, **content: Any) -> Any:
        return request("POST", path, json=content).raise_for_status().json()

    for task in post("/task_runs/filter", flow_runs=flows, task_runs=_OPEN):
        post(f"/task_runs/{task['id']}/set_state", state=end, force=True)
    for run in post("/flow_runs/filter", flow_runs=flows | _OPEN):
        tags = [] if end["type"] == "COMPLETED" else without_time_left(run["tags"])
        request("PATCH", f"/flow_runs/{run['id']}", json={"tags": tags})
        post(f"/flow_runs/{run['id']}/set_state", state=end, force=True)
