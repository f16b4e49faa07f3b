"""Who is using a workspace's Prefect server. It stops when all of them have gone."""

import json
from pathlib import Path

import psutil
from filelock import FileLock

from dialogcore.storage.files import write_json


class Leases:
    """Files that name processes, so that a killed user gives up its lease too."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "leases"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._server = home / "server.json"
        self.lock = FileLock(home / "server.lock")

    def take(self, holder: psutil.Process) -> None:
        write_json(self._folder / f"{holder.pid}.json", _identity(holder))

    def release(self, holder: psutil.Process) -> None:
        (self._folder / f"{holder.pid}.json").unlink(missing_ok=True)

    def any_held(self) -> bool:
        for lease in self._folder.glob("*.json"):
            if _living(json.loads(lease.read_bytes())):
                return True
            lease.unlink()
        return False

    def announce_server(self, server: psutil.Process, url: str) -> None:
        write_json(self._server, _identity(server) | {"url": url})

    def withdraw_server(self) -> None:
        self._server.unlink(missing_ok=True)

    def running_server(self) -> tuple[psutil.Process, str] | None:
        if not self._server.exists():
            return None
        record = json.loads(self._server.read_bytes())
        server = _living(record)
        return (server, record["url"]) if server else None


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _identity(process: psutil.Process) -> dict:
    # Process ids are reused. Time since boot doesn't move when the clock is set.
    return {"pid": process.pid, "started": process.create_time() - psutil.boot_time()}


def _living(record: dict) -> psutil.Process | None:
    try:
        process = psutil.Process(record["pid"])
        same = abs(_identity(process)["started"] - record["started"]) < 2
    except psutil.Error:
        return None
    return process if same and is_alive(process) else None
