"""The commands that make, run and report on a workspace."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from turnpath.cli.options import Plugins, Reading, Workers, with_settings_flags

app = typer.Typer()
Preset = Literal["sample", "cpu", "cpu-best", "paper"]


@app.command()
@with_settings_flags
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    preset: Annotated[Preset, Option(case_sensitive=False)] = "sample",
    avsd: Annotated[Path | None, Option(help="A folder of the official AVSD files.")] = None,
    noesis: Annotated[Path | None, Option(help="A folder of NOESIS files.")] = None,
    noesis_task: Annotated[
        str | None, Option(help="Which of that folder's tasks, such as advising-1.")
    ] = None,
    features: Annotated[
        Path | None, Option(help="The folder of the feature folders, if not the AVSD folder.")
    ] = None,
    dialogues: Annotated[
        list[Path] | None, Option(help="A file of your own dialogues. Repeat it for more.")
    ] = None,
    videos: Annotated[Path | None, Option(help="A folder of the dialogues' video files.")] = None,
    *,
    reading: Reading,
    plugins: Plugins = None,
) -> None:
    """Make a workspace, in which `dvc repro` runs the pipeline."""
    from turnpath.flows.workspace.data_flags import DataFlags
    from turnpath.flows.workspace.init import init_workspace

    flags = DataFlags(
        avsd, noesis, noesis_task, features, dialogues or (), reading, videos, plugins or ()
    )
    for note in init_workspace(folder, preset, flags):
        print(note)
    print(f"Made a workspace with the {preset} preset in {folder}. Run `dvc repro` there.")


@app.command()
def upgrade() -> None:
    """Bring this workspace's dvc.yaml and params.yaml up to date, and keep its settings."""
    from turnpath.flows.workspace.upgrade import upgrade_workspace

    print(*upgrade_workspace(), sep="\n")


@app.command()
def fetch(
    corpus: Annotated[Literal["avsd"], Argument(case_sensitive=False)],
    out: Annotated[Path, Option(help="The folder for the files.")],
    mirror: Annotated[str | None, Option(help="A URL that holds the same files by name.")] = None,
) -> None:
    """Download the public AVSD dialogues and references, pinned and checked."""
    from dialogcore.readers import downloads

    for line in downloads.fetch(downloads.AVSD, out, mirror):
        print(line, flush=True)
    print(downloads.AVSD_CREDIT)


@app.command()
def run(stage: Annotated[str | None, Argument()] = None, workers: Workers = None) -> None:
    """Run `dvc repro` as one Prefect flow, with a child flow for each stage."""
    from turnpath.flows.runtime.launch import run_pipeline

    run_pipeline(stage, workers)


@app.command()
def ui(
    port: Annotated[
        int, Option(min=0, max=65535, help="0 takes the last one if it is free, or else any.")
    ] = 0,
) -> None:
    """Serve the Prefect UI on loopback, with this workspace's past and live runs."""
    from turnpath.flows.runtime.launch import serve_ui

    serve_ui(port)


@app.command()
def report() -> None:
    """Print this workspace's scores, and where its tables and models are."""
    from turnpath.flows.workspace.summary import summarise

    print(summarise())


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

    print(build_table(name, rows or [], workers, seeds, corpus))


@app.command(hidden=True)
def stage(
    name: str, corpus: Annotated[str, Argument()] = "", item: Annotated[str, Argument()] = ""
) -> None:
    """Run one stage. dvc.yaml calls this."""
    from turnpath.flows.runtime.launch import run_stage

    run_stage(name, corpus, item)
