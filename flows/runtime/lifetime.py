"""DVC's process, and ending a stage when the command that started it is killed or interrupted."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

DVC = [sys.executable, "-P", "-m", "dvc"]
"""This environment's own DVC, which no file in the workspace can shadow."""
LAUNCHER_VARIABLE = "TURNPATH_LAUNCHER"
"""The process id of the Turnpath command that started DVC, if one did."""


def dvc_process() -> psutil.Process | None:
    """Find the DVC process that runs this one as a stage, if there is one."""
    if "DVC_STAGE" in os.environ:
        for parent in psutil.Process().parents():
            try:
                if "DVC_STAGE" not in parent.environ():
                    return parent
            except psutil.Error:
                break
    return None


def exit_with_callers() -> None:
    """Exit when DVC or its launcher does, so that a stage never writes without DVC's lock."""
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


@contextmanager
def noting_interrupts() -> Iterator[list[int]]:
    """Record each Ctrl-C and go on waiting. The child processes get it too, and end first."""
    interrupts: list[int] = []
    before = signal.getsignal(signal.SIGINT)
    if before is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def told_how_to_resume(command: str) -> Iterator[None]:
    """Turn Ctrl-C into one line, which the outermost of Turnpath's processes prints."""
    try:
        yield
    except KeyboardInterrupt:
        if LAUNCHER_VARIABLE not in os.environ:
            print(f"\nInterrupted. To go on from what is finished, run {command}.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
