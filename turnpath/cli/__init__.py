"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from dialogcore.errors import TurnpathError
from dialogcore.plugins import blaming_plugins
from turnpath.cli import graphs, models, workspace

app = typer.Typer(
    help="Dialogues to semantic graphs and reasoning paths in Parquet, and models trained on them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (workspace, graphs, models):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"turnpath {version('turnpath')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version and exit.", callback=_print_version),
    ] = False,
) -> None:
    """Declare the options that come before a command."""


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        if sys.argv[1:2] == ["stage"]:
            from turnpath.flows.runtime.fork_server import continue_in_fork

            continue_in_fork()
        with blaming_plugins():
            app()
    except TurnpathError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        # A full disk, a folder without write rights, a file where a folder should be.
        sys.exit(f"Error: {error.filename or Path.cwd()}: {error.strerror or error}.")
