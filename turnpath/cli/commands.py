"""All the commands. Each imports what it needs, so that `--help` answers at once."""

from typing import Annotated

import typer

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
