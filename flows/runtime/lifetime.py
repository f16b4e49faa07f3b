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
CALLER_VARIABLE = "TURNPATH_STAGE_CALLER"
"""In a fork of the fork server, the id of the process that DVC started for its stage."""
succeeded = threading.Event()
"""Set once this process's stage is done."""
interrupted = threading.Event()
"""Set once Ctrl-C is pressed in `noting_interrupts`, whatever becomes of the exception."""


def dvc_process() -> psutil.Process | None:
    """Find the DVC process that runs this one as a stage, if there is one."""
    if "DVC_STAGE" in os.environ:
        with suppress(psutil.Error):
            started = psutil.Process(int(os.environ.get(CALLER_VARIABLE, os.getpid())))
            return next((p for p in started.parents() if "DVC_STAGE" not in p.environ()), None)
    return None


def exit_with_callers() -> None:
    """Exit when DVC, its launcher or a fork's caller does, and so never write without the lock."""
    callers = [dvc.pid] if (dvc := dvc_process()) else []
    callers += [int(os.environ[x]) for x in (LAUNCHER_VARIABLE, CALLER_VARIABLE) if x in os.environ]

    def watch() -> None:
        wait_for_an_exit(callers)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def is_alive(process: psutil.Process) -> bool:
    """Count a zombie as ended, which psutil doesn't."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_for_an_exit(pids: list[int]) -> None:
    with suppress(psutil.NoSuchProcess):
        processes = list(map(psutil.Process, pids))
        while all(map(is_alive, processes)):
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
