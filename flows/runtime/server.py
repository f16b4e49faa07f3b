"""One local Prefect server for a workspace, shared by all its stages and by `turnpath ui`."""

import logging
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil

from dialogcore.errors import TurnpathError
from turnpath.flows.runtime.leases import Leases, is_alive
from turnpath.flows.runtime.lifetime import dvc_process
from turnpath.flows.workspace import layout

_HOST = "127.0.0.1"
# The first start builds the database, which can take a minute on a busy machine.
_START_SECONDS = 300
_STOP_SECONDS = 30
_CLIENT_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # Logs go to the UI. The terminal gets counts, and one message for a mistake.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}


@contextmanager
def prefect_server(port: int = 0) -> Iterator[Callable[[], str]]:
    """Yield a function that waits until the server answers, and gives the UI's address.

    Import prefect only inside, as it reads its settings on import. The server starts meanwhile.
    """
    for name, value in _CLIENT_SETTINGS.items():
        os.environ.setdefault(name, value)
    # Or Prefect prints a traceback for each log line that a failing server didn't take.
    logging.raiseExceptions = False
    if given := os.environ.get("PREFECT_API_URL"):
        _wait_for(given, "PREFECT_API_URL names it. Start that server, or unset the variable.")
        yield lambda: os.environ.get("PREFECT_UI_URL") or given.rstrip("/").removesuffix("/api")
        return

    home = layout.local_folder() / "prefect"
    # Under DVC one server lasts for all of its stages.
    leases, holder = Leases(home), dvc_process() or psutil.Process()
    os.environ["PREFECT_HOME"] = str(home)
    os.environ["no_proxy"] = ",".join(filter(None, [_HOST, os.environ.get("no_proxy")]))
    with leases.lock:
        leases.take(holder)
        running, now = leases.running_server(), datetime.now(UTC)
        server, url = running or _start(home, port)
        leases.announce_server(server, url)
    os.environ["PREFECT_API_URL"] = f"{url}/api"

    def wait_for_server() -> str:
        _wait_for(f"{url}/api", f"See {home / 'server.log'}.")
        if not running:
            _close_killed_runs(f"{url}/api", now)
        return url

    try:
        yield wait_for_server
    except httpx.HTTPError as error:
        free = shutil.disk_usage(home).free // 2**20
        raise TurnpathError(
            f"{home}: the Prefect server failed ({type(error).__name__}), with {free:,} MiB free "
            "there. If the disk is full, make room; if not, see server.log. `dvc repro` then "
            "goes on from what is finished."
        ) from None
    finally:
        if holder.pid == os.getpid():
            _flush_client()
            _leave(leases, holder, server)


def _start(home: Path, port: int) -> tuple[psutil.Process, str]:
    # Binding here leaves no moment in which another program could take the port.
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise TurnpathError(f"--port {port}: {error.strerror}. Choose another port.") from None
    with listener, (home / "server.log").open("wb") as log:
        url = f"http://{_HOST}:{listener.getsockname()[1]}"
        server = psutil.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "turnpath.flows.runtime.server_process",
                str(listener.fileno()),
                url,
            ],
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Ctrl-C must reach the stage first, so that the server can record how it ended.
            start_new_session=True,
        )
    return server, url


def _wait_for(api_url: str, advice: str) -> None:
    try:
        httpx.get(f"{api_url.rstrip('/')}/health", timeout=_START_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TurnpathError(
            f"{api_url}: the Prefect server does not answer ({error}). {advice}"
        ) from None


def _close_killed_runs(api_url: str, before: datetime) -> None:
    """What ran under an earlier server was killed, and the UI would show it running for ever."""
    unfinished = {
        "state": {"type": {"any_": ["RUNNING"]}},
        "start_time": {"before_": before.isoformat()},
    }
    crashed = {"state": {"type": "CRASHED", "message": "The process was killed."}, "force": True}
    with httpx.Client(base_url=api_url, timeout=_START_SECONDS) as api:
        for kind in ("task_runs", "flow_runs"):
            found = api.post(f"{kind}/filter", json={kind: unfinished})
            for run in found.json() if found.is_success else ():
                api.post(f"{kind}/{run['id']}/set_state", json=crashed)


def _flush_client() -> None:
    """Prefect sends logs and events from threads, which would outlast the server."""
    if "prefect" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(timeout=_STOP_SECONDS)
        EventsWorker.drain_all(timeout=_STOP_SECONDS)


def _leave(leases: Leases, holder: psutil.Process, server: psutil.Process) -> None:
    with leases.lock:
        leases.release(holder)
        if leases.any_held():
            return
    deadline = time.monotonic() + _STOP_SECONDS
    while is_alive(server) and time.monotonic() < deadline:
        time.sleep(0.05)
