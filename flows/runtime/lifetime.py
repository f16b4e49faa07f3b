"""Ending a stage when the command that it runs for has been killed."""

import os
import threading
import time

import psutil

from turnpath.flows.runtime.leases import is_alive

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
    callers = [dvc] if (dvc := dvc_process()) else []
    if launcher := os.environ.get(LAUNCHER_VARIABLE):
        try:
            callers.append(psutil.Process(int(launcher)))
        except psutil.NoSuchProcess:
            os._exit(1)

    def watch() -> None:
        while all(map(is_alive, callers)):
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
