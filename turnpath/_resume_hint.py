"""The line that says how to go on after a pipeline command is interrupted or killed.

On import it takes over Ctrl-C in those commands, which would show a traceback while they load.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LAUNCHER_VARIABLE = "TURNPATH_LAUNCHER"
"""The process id of the Turnpath command that started DVC, if one did. Only that prints hints."""
INTERRUPTED_CODE = 128 + signal.SIGINT
_sentinels: list[subprocess.Popen[bytes]] = []


def resume_hint(cause: str) -> str:
    command = "`dvc repro`" if sys.argv[1:2] == ["stage"] else "the same command"
    return f"\n{cause}. To go on from what is finished, run {command} again."


@contextmanager
def told_how_to_resume() -> Iterator[None]:
    """Print the hint if the block ends with KeyboardInterrupt, or its process is killed."""
    if LAUNCHER_VARIABLE not in os.environ:
        # A killed process prints nothing, so a shell waits for its pipe to close.
        script = ["/bin/sh", "-c", 'read _; printf "%s\\n" "$0" >&2', resume_hint("Killed")]
        sentinel = subprocess.Popen(
            script, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
        )
        _sentinels.append(sentinel)
    try:
        yield
    except KeyboardInterrupt:
        _print_interrupted()
        sys.exit(INTERRUPTED_CODE)
    finally:
        _stop_sentinels()


def _stop_sentinels() -> None:
    while _sentinels:
        with _sentinels.pop() as sentinel:
            sentinel.kill()


def _print_interrupted() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if LAUNCHER_VARIABLE not in os.environ:
        # `print` isn't safe in a signal handler.
        with suppress(OSError):
            os.write(2, f"{resume_hint('Interrupted')}\n".encode())


def _exit_at_once(*_: object) -> None:
    """Handle Ctrl-C outside a flow. A library that is loading may swallow or wrap an exception."""
    _stop_sentinels()
    _print_interrupted()
    os._exit(INTERRUPTED_CODE)


# A worker process has its parent's `argv`, but its own `orig_argv`.
if (
    sys.argv[1:2] in (["stage"], ["run"], ["table"])
    and Path(sys.argv[0]).name == "turnpath"
    and sys.argv[0] in sys.orig_argv
    and signal.getsignal(signal.SIGINT) is not signal.SIG_IGN
):
    signal.signal(signal.SIGINT, _exit_at_once)
