"""Ending a stage when the command that it runs for has been killed."""

import os
import threading
import time
from contextlib import suppress

import psutil

LAUNCHER_VARIABLE = "TURNPATH_LAUNCHER"
"""The process id of the Turnpath command that started DVC, if one did."""


def dvc_process() -> psutil.Process | None:
    if "DVC_STAGE" in os.environ:
        for parent in psutil.Process().parents():
            try:
                if "DVC_STAGE" not in parent.environ():
                    return parent
            except psutil.Error:
                break
    return None


def exit_with_callers() -> None:
    """An orphan would go on writing with no lock from DVC, against the next run."""
    callers = [dvc.pid] if (dvc := dvc_process()) else []
    callers += [int(launcher)] if (launcher := os.environ.get(LAUNCHER_VARIABLE)) else []

    def watch() -> None:
        wait_for_an_exit(callers)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def wait_for_an_exit(pids: list[int]) -> None:
    """Return once any of the processes has ended. psutil's own wait goes on for a zombie."""
    with suppress(psutil.NoSuchProcess):
        processes = list(map(psutil.Process, pids))
        while all(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes):
            time.sleep(0.2)
