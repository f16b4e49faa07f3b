"""The Prefect server's own process. `server.py` starts it, and it ends with its last user."""

import fcntl
import os
import socket
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import uvicorn
from starlette.responses import RedirectResponse
from starlette.routing import Route

from dialogcore.runtime.start_up import loading_libraries
from turnpath.flows.runtime.history import create_database
from turnpath.flows.runtime.lifetime import wait_for_an_exit
from turnpath.flows.runtime.open_runs import monitor_runs
from turnpath.flows.runtime.server import RUNS_VARIABLE

_GRACE_SECONDS = 20
# Of the UI that Prefect keeps. Its dashboard shows no run that starts after the page was loaded.
_FIRST_PAGE = "/v2/runs"
# These poll the database for deployments, schedules and leases, of which a workspace has none.
_IDLE_SERVICES = (
    "CANCELLATION_CLEANUP",
    "CLEANUP_RECONCILER",
    "FOREMAN",
    "LATE_RUNS",
    "PAUSE_EXPIRATIONS",
    "REPOSSESSOR",
    "SCHEDULER",
    "TRIGGERS",
)


def serve(listener: socket.socket, running: int, dvc_pid: int) -> None:
    """Serve until unused. `running` is server.lock's descriptor, and `dvc_pid` 0 outside DVC."""
    started, url = datetime.now(UTC), "http://{}:{}".format(*listener.getsockname())
    home = Path(os.environ["PREFECT_HOME"])
    os.environ.update(
        {f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in _IDLE_SERVICES},
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL="1",
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=url,
        # A workspace stores no blocks, and registering their types takes seconds.
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="WARNING",
    )
    with loading_libraries():
        from prefect.server.api.server import create_app

        create_database(home)
        app = create_app(final=True)
    app.router.routes.insert(0, Route("/", RedirectResponse(_FIRST_PAGE)))
    # Prefect's client reuses a connection for 25 seconds, and must retry if that was just closed.
    timeouts: dict[str, Any] = {"timeout_graceful_shutdown": 2, "timeout_keep_alive": 60}
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", **timeouts))
    users = (home / "users.lock").open("a")

    def stop_when_unused() -> None:
        if dvc_pid:
            wait_for_an_exit([dvc_pid])
        # Held to the end, so that a new user waits, and then starts a server of its own.
        fcntl.flock(users, fcntl.LOCK_EX)
        server.should_exit = True
        time.sleep(_GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=stop_when_unused, daemon=True).start()
    runs = Path(os.environ[RUNS_VARIABLE])
    threading.Thread(target=monitor_runs, args=(f"{url}/api", runs, started), daemon=True).start()
    server.run([listener])
    os.close(running)
    # Tearing down the interpreter would keep the process around for seconds more.
    os._exit(0)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3]))
