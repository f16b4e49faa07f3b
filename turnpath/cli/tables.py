"""The command that builds a comparison table."""

from typing import Annotated

import typer
from typer import Argument

from turnpath.cli.options import Workers

app = typer.Typer()


@app.command()
def table(
    name: Annotated[str, Argument(help="Such as pdc-4 or stm-1.")],
    rows: Annotated[list[str] | None, Argument(help="Default: all.")] = None,
    workers: Workers = None,
) -> None:
    """Train and score the rows of a paper's table on this workspace's data."""
    from turnpath.flows.experiments.engine import build_table

    text = build_table(name.lower(), rows or [], workers)
    if text is None:
        raise typer.Exit(1)
    print(text)
