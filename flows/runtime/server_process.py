"""The Prefect server's own process. `flows.server` starts it, and it ends with the last lease."""

import os
import socket
import sys
import threading
import time
from pathlib import Path

import uvicorn

from dialogcore.runtime.start_up import loading_libraries
from turnpath.flows.runtime.leases import Leases

_GRACE_SECONDS = 20
# These poll the database for deployments and schedules, of which a workspace has none.
_IDLE_SERVICES = (
    "CANCELLATION_CLEANUP",
    "FOREMAN",
    "LATE_RUNS",
    "PAUSE_EXPIRATIONS",
    "SCHEDULER",
    "TRIGGERS",
)


def serve(listener: socket.socket, url: str) -> None:
    home = Path(os.environ["PREFECT_HOME"])
    os.environ.update(
        {f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in _IDLE_SERVICES},
        PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL="1",
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(home / "ui"),
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=url,
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="WARNING",
    )
    with loading_libraries():
        from prefect.server.api.server import create_app

        app = create_app(final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))
    threading.Thread(target=_stop_when_unused, args=(server, home), daemon=True).start()
    server.run([listener])
    # Tearing down the interpreter would keep the process around for seconds more.
    os._exit(0)


def _stop_when_unused(server: uvicorn.Server, home: Path) -> None:
    try:
        leases = Leases(home)
        while home.exists():
            with leases.lock:
                if not leases.any_held():
                    leases.withdraw_server()
                    break
            time.sleep(0.2)
    finally:
        server.should_exit = True
        time.sleep(_GRACE_SECONDS)
        os._exit(1)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
