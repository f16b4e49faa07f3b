"""The command line's entry point."""

import os
import sys
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.plugins import blaming_plugins


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        if sys.argv[1:2] == ["stage"]:
            from turnpath.flows.runtime.fork_server import continue_in_fork

            continue_in_fork(preloading=f"{__name__}.commands")
        from turnpath.cli.commands import app

        with blaming_plugins():
            app()
    except TurnpathError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        # A full disk, a folder without write rights, a file where a folder should be.
        sys.exit(f"Error: {error.filename or Path.cwd()}: {error.strerror or error}.")
