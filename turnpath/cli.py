"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import json
import sys
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from dialogcore.errors import TurnpathError
from pdc.graph.settings import GraphSettings
from pdc.model.config import SearchConfig

app = typer.Typer(
    help="Dialogues to semantic graphs and reasoning paths in Parquet, and models trained on them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Preset = StrEnum("Preset", ["sample", "cpu", "paper"])
Protocol = StrEnum("Protocol", ["dstc7", "dstc8"])
Resolver = StrEnum("Resolver", ["auto", "rules", "neural"])
Workers = Annotated[int | None, Option(min=1, help="Worker processes. Default: one for each core.")]
Config = TypeVar("Config")


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    preset: Annotated[Preset, Option(case_sensitive=False)] = Preset.sample,
    avsd: Annotated[Path | None, Option(help="A folder of the official AVSD files.")] = None,
) -> None:
    """Make a workspace, in which `dvc repro` runs the pipeline."""
    from flows.workspace import init_workspace

    for note in init_workspace(folder, preset.value, avsd):
        print(note)
    print(f"Made a workspace with the {preset.value} preset in {folder}. Run `dvc repro` there.")


@app.command()
def run(stage: Annotated[str | None, Argument()] = None, workers: Workers = None) -> None:
    """Run `dvc repro` as one Prefect flow, with a child flow for each stage."""
    from flows.launch import run_pipeline

    if not run_pipeline(stage, workers):
        raise typer.Exit(1)
    report()


@app.command()
def ui(port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 0) -> None:
    """Serve the Prefect UI on loopback, with this workspace's past and live runs."""
    from flows.launch import serve_ui

    serve_ui(port)


@app.command()
def report() -> None:
    """Print this workspace's scores, and where its tables and models are."""
    from flows.summary import summarise

    print(summarise())


@app.command()
def graphs(
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    out: Annotated[Path, Option(help="The folder for the tables.")],
    threshold: Annotated[float, Option(help="The least cosine that links.")] = (
        GraphSettings.threshold
    ),
    resolver: Annotated[Resolver, Option(case_sensitive=False)] = Resolver.auto,
    spacy_model: str = GraphSettings.spacy_model,
    vectors: Annotated[str | None, Option(help="A word2vec or GloVe file.")] = None,
    max_ties: int = GraphSettings.max_ties,
    workers: Workers = None,
) -> None:
    """Build every table for some dialogue files. Each file's stem names its split."""
    from turnpath._graphs import build_graphs

    settings = _checked(
        GraphSettings,
        spacy_model=spacy_model,
        resolver=resolver.value,
        vectors=vectors,
        threshold=threshold,
        max_ties=max_ties,
    )
    for name, count in build_graphs(files, out, settings, workers).items():
        print(f"{count:>10,}  {name.replace('_', ' ')}")
    print(f"Tables: {out.absolute()} (pronouns resolved by: {settings.chosen_resolver()})")


@app.command()
def answer(
    model: Path,
    file: Path,
    out: Annotated[Path, Option(help="The result file to write.")],
    beam_size: int = SearchConfig.beam_size,
    max_words: int = SearchConfig.max_words,
    length_penalty: float = SearchConfig.length_penalty,
) -> None:
    """Answer each dialogue's last question, and give the reasoning path taken."""
    search = _checked(
        SearchConfig, beam_size=beam_size, max_words=max_words, length_penalty=length_penalty
    )
    from turnpath._answer import answer_file

    print(f"Wrote {answer_file(model, file, out, search):,} answers to {out}")


@app.command()
def score_answers(
    result: Path,
    references: Annotated[Path, Option(help="The test set's multi-reference file.")],
    protocol: Annotated[Protocol, Option(case_sensitive=False)],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a result file as the AVSD challenge did."""
    from pdc.scoring.display import describe_scores
    from pdc.scoring.scores import score_file

    scores = score_file(result, references, protocol.value)
    print(describe_scores(scores), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps({name: score for name, score in scores.items() if name != "model"}))


@app.command(hidden=True)
def stage(name: str, item: Annotated[str, Argument()] = "") -> None:
    """Run one stage. dvc.yaml calls this."""
    from flows.launch import run_stage

    run_stage(name, item)


def _checked(config: Callable[..., Config], **options: Any) -> Config:
    try:
        return config(**options)
    except ValueError as error:
        raise TurnpathError(f"--{str(error).replace('_', '-', 1)}.") from None


def main() -> None:
    try:
        app()
    except TurnpathError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        # A full disk, a folder without write rights, a file where a folder should be.
        sys.exit(f"Error: {error.filename or 'the system reports'}: {error.strerror or error}.")
