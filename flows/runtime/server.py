"""One local Prefect server for a workspace, shared by all its stages and by `turnpath ui`.

File locks, which the system frees when their process ends, count its users. Each user shares
`users.lock`, and the server stops once it can take that alone. It holds `server.lock` as it runs.
"""

import fcntl
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NoReturn

from filelock import FileLock

from dialogcore.errors import TurnpathError
from turnpath.flows.runtime.failures import server_faults
from turnpath.flows.runtime.lifetime import dvc_process
from turnpath.flows.workspace import layout

RUNS_VARIABLE = "TURNPATH_RUN_LOCKS"
"""Names the folder of the runs' locks. It is unset where the server is the user's own."""
# The first start builds the database, which can take a minute on a busy machine.
_START_SECONDS = 300
_STOP_SECONDS = 30
HOST = "127.0.0.1"
_CLIENT_SETTINGS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # With Prefect's five retries, each call to a server that has died takes a minute.
    "PREFECT_CLIENT_MAX_RETRIES": "1",
    # Logs go to the UI. The terminal gets counts, and one message for a mistake.
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_INTERNAL_LOGGING_LEVEL": "CRITICAL",
    # Or a line for each finished shard would bury a stage's own.
    "PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL": "WARNING",
}
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h")


@contextmanager
def prefect_server(port: int = 0) -> Iterator[Callable[[], str]]:
    """Yield a function that waits until the server answers, and gives the UI's address.

    Import prefect only inside, as it reads its settings on import. The server starts meanwhile.
    """
    _configure_client()
    if (given := os.environ.get("PREFECT_API_URL")) and not _server_home():
        advice = "PREFECT_API_URL names it. Start that server, or unset the variable."
        yield lambda: _wait_for(given, advice, os.environ.get("PREFECT_UI_URL"))
        return

    # Under `turnpath run` too, so that a stage replaces a server that has died.
    home = _server_home() or layout.local_folder() / "prefect"
    (home / "runs").mkdir(parents=True, exist_ok=True)
    os.environ.update({"PREFECT_HOME": str(home), RUNS_VARIABLE: str(home / "runs")})
    # This server comes from the same installation.
    os.environ["PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED"] = "false"
    with (home / "users.lock").open("a") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        with FileLock(home / "start.lock"), (home / "server.lock").open("a+") as running:
            server = _start(home, port, running) if try_lock(running) else None
            running.seek(0)
            url = running.read()
        os.environ["PREFECT_API_URL"] = f"{url}/api"
        try:
            yield lambda: _wait_for(f"{url}/api", f"See {home / 'server.log'}.")
        finally:
            if not dvc_process():
                _flush_client()
                # Wait for our server to stop if it has no other user, or is stopping already.
                if server and (try_lock(users) or not try_lock(users, fcntl.LOCK_SH)):
                    users.close()
                    with suppress(subprocess.TimeoutExpired):
                        server.wait(_STOP_SECONDS)


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _server_home() -> Path | None:
    """Give the folder of the workspace's server, if this process or its launcher uses that."""
    return Path(runs).parent if (runs := os.environ.get(RUNS_VARIABLE)) else None


def uses_workspace_server() -> bool:
    return _server_home() is not None


def describe_fault(error: BaseException) -> str:
    """Say that the server failed with this error, and where to look for the cause."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    cause = f"HTTP {status}" if status else type(error).__name__
    if home := _server_home():
        free = shutil.disk_usage(home).free // 2**20
        cause += f"; see {home / 'server.log'}, whose disk has {free:,} MiB free"
    return f"{os.environ['PREFECT_API_URL']}: the Prefect server failed ({cause})."


def wait_while_serving() -> NoReturn:
    """Block, and raise if the workspace's server dies."""
    while not (home := _server_home()):
        signal.pause()
    with (home / "server.lock").open() as running:
        fcntl.flock(running, fcntl.LOCK_SH)
    raise TurnpathError(
        f"The Prefect server has stopped; see {home / 'server.log'}. Runs go on without it, and "
        "`turnpath ui` starts it again."
    )


def _start(home: Path, port: int, running: IO[str]) -> subprocess.Popen[bytes]:
    """Start the server, which inherits the lock on `running`, and write its address there."""
    from turnpath.flows.runtime.history import discard_damaged_database

    discard_damaged_database(home)
    # Binding here leaves no moment in which another program could take the port.
    running.seek(0)
    listener = _listen(port, last_url=running.read())
    running.truncate(0)
    print(f"http://{HOST}:{listener.getsockname()[1]}", end="", file=running, flush=True)
    # Under DVC, one server lasts for all of its stages.
    numbers = (listener.fileno(), running.fileno(), dvc.pid if (dvc := dvc_process()) else 0)
    with listener, (home / "server.log").open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__name__}_process", *map(str, numbers)],
            pass_fds=numbers[:2],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Ctrl-C must reach the stage first, so that the server can record how it ended.
            start_new_session=True,
        )


def _listen(port: int, last_url: str) -> socket.socket:
    """Bind `port`. For 0, bind the last server's if it is free, so that open pages keep working."""
    if not port:
        with suppress(OSError, ValueError, OverflowError):
            return socket.create_server((HOST, int(last_url.rpartition(":")[2])))
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise TurnpathError(f"--port {port}: {error.strerror}. Choose another port.") from None


def _wait_for(api_url: str, advice: str, ui_url: str | None = None) -> str:
    # Not at the top, as the caller of a stage's fork has no use for it, and must start quickly.
    import httpx

    try:
        # Loading certificates takes time, and plain HTTP has no use for them.
        is_plain = api_url.startswith("http://")
        httpx.get(f"{api_url.rstrip('/')}/health", timeout=_START_SECONDS, verify=not is_plain)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TurnpathError(
            f"{api_url}: the Prefect server does not answer ({error}). {advice}"
        ) from None
    return ui_url or api_url.rstrip("/").removesuffix("/api")


def _flush_client() -> None:
    """Wait for Prefect's threads to send their logs and events, while the server is still up."""
    if "prefect" in sys.modules and not server_faults:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(timeout=_STOP_SECONDS)
        EventsWorker.drain_all(timeout=_STOP_SECONDS)


def _configure_client() -> None:
    for name, value in _CLIENT_SETTINGS.items():
        os.environ.setdefault(name, value)
    # Or Prefect prints a traceback for each log line that a failing server didn't take.
    logging.raiseExceptions = False
    bypass_proxies()


def bypass_proxies() -> None:
    """Keep loopback off the user's proxies, and leave those working for everything else."""
    hosts = [
        host.strip()
        for name in ("no_proxy", "NO_PROXY")
        for host in os.environ.get(name, "").split(",")
    ]
    listed = "*" if "*" in hosts else ",".join(dict.fromkeys(filter(None, [*hosts, HOST])))
    os.environ.update(no_proxy=listed, NO_PROXY=listed)
    for name, url in os.environ.items():
        # httpx opens a transport for every proxy, even one that it will bypass.
        scheme, found, address = url.partition("://")
        if name.lower() in ("all_proxy", "http_proxy", "https_proxy") and found and listed != "*":
            if scheme.lower() == "socks":
                os.environ[name] = f"socks5://{address}"
            elif scheme.lower() not in _PROXY_SCHEMES:
                raise TurnpathError(
                    f"{name} names a {scheme} proxy, which Prefect's HTTP client can't load. Use "
                    f"one of {', '.join(_PROXY_SCHEMES)}, or unset the variable for this command."
                )
