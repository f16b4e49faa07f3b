"""DVC's command line as a script, which also records DVC's errors for the parent flow.

Reading them from a pipe would take the terminal from the progress bars of DVC and its stages.
"""

import logging
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

ERRORS_VARIABLE = "TURNPATH_ERRORS_FILE"


def record_error(message: str) -> None:
    """Add a line to the parent flow's file of errors, if there is a parent flow."""
    if path := os.environ.get(ERRORS_VARIABLE):
        with suppress(OSError), Path(path).open("a", encoding="utf-8", errors="replace") as errors:
            print(*message.split(), file=errors)


class _ErrorRecorder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        parts, error = [record.getMessage()], record.exc_info and record.exc_info[1]
        while error:
            parts.append(str(error))
            error = error.__cause__
        record_error(": ".join(filter(None, parts)))


def _main() -> int:
    # DVC catches Ctrl-C only once it has loaded.
    handler = signal.getsignal(signal.SIGINT)
    if handler is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from dvc.cli import main

    signal.signal(signal.SIGINT, handler)
    logging.getLogger("dvc").addHandler(_ErrorRecorder(logging.ERROR))
    return int(main(sys.argv[1:]))


if __name__ == "__main__":
    sys.exit(_main())
