"""DVC's process, and ending a stage when the command that started it is killed or interrupted."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from turnpath._resume_hint import LAUNCHER_VARIABLE
from turnpath.flows.runtime import dvc_main

DVC = [sys.executable, "-P", dvc_main.__file__]
"""This environment's own DVC, which no file in the workspace can shadow."""
interrupted = threading.Event()
"""Set once Ctrl-C is pressed in `noting_interrupts`, whatever becomes of the exception."""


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


def exit_within(seconds: float, code: int) -> None:
    """Limit the time for which libraries' threads and exit handlers may keep this process."""
    timer = threading.Timer(seconds, os._exit, [code])
    timer.daemon = True
    timer.start()


@contextmanager
def noting_interrupts(raises: bool = False) -> Iterator[None]:
    """Have Ctrl-C set `interrupted`. With `raises`, it or an earlier one also ends the block."""

    def note(*_: object) -> None:
        interrupted.set()
        if raises:
            raise KeyboardInterrupt

    before = signal.getsignal(signal.SIGINT)
    try:
        if before is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, note)
        if raises and interrupted.is_set():
            raise KeyboardInterrupt
        yield
    finally:
        signal.signal(signal.SIGINT, before)
