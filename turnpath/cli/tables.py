"""The command that builds a comparison table."""

from typing import Annotated

import typer
from typer import Argument, Option

from turnpath.cli.options import Workers

app = typer.Typer()


@app.command()
def table(
    name: Annotated[str, Argument(help="Such as pdc-4 or stm-1, or a YAML file of your own rows.")],
    rows: Annotated[list[str] | None, Argument(help="Default: all.")] = None,
    workers: Workers = None,
    seeds: Annotated[
        str | None,
        Option(metavar="N", help="Train each row with N seeds, or with those of a list: 0,1,2."),
    ] = None,
    corpus: Annotated[
        str | None, Option(help="Default: the first that can feed the table's model.")
    ] = None,
) -> None:
    """Train and score the rows of a comparison table on this workspace's data."""
    from turnpath.flows.experiments.engine import build_table

    text = build_table(name, rows or [], workers, seeds, corpus)
    if text is None:
        raise typer.Exit(1)
    print(text)
