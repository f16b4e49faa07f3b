"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import json
import os
import sys
from collections.abc import Callable, Mapping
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
Corpus = StrEnum("Corpus", ["avsd"])
Protocol = StrEnum("Protocol", ["dstc7", "dstc8"])
Table = StrEnum("Table", ["stm-1", "stm-turns", "pdc-4", "pdc-5", "pdc-6", "pdc-extras"])
Resolver = StrEnum("Resolver", ["auto", "rules", "neural"])
Semantics = StrEnum("Semantics", ["compositional", "global", "full"])
Workers = Annotated[int | None, Option(min=1, help="Worker processes. Default: one for each core.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Features = Annotated[
    Path | None, Option(help="The folder of the feature folders. Default: that of the dialogues.")
]
NoVideo = Annotated[bool, Option("--no-video", help="Answer from the text alone.")]
Config = TypeVar("Config")


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    preset: Annotated[Preset, Option(case_sensitive=False)] = Preset.sample,
    avsd: Annotated[Path | None, Option(help="A folder of the official AVSD files.")] = None,
    noesis: Annotated[Path | None, Option(help="A folder of NOESIS files.")] = None,
    noesis_task: Annotated[
        str | None, Option(help="Which of that folder's tasks, such as advising-1.")
    ] = None,
    features: Annotated[
        Path | None, Option(help="The folder of the feature folders, if not the AVSD folder.")
    ] = None,
) -> None:
    """Make a workspace, in which `dvc repro` runs the pipeline."""
    from flows.workspace import init_workspace

    for note in init_workspace(folder, preset.value, avsd, noesis, noesis_task, features):
        print(note)
    print(f"Made a workspace with the {preset.value} preset in {folder}. Run `dvc repro` there.")


@app.command()
def fetch(
    corpus: Annotated[Corpus, Argument(case_sensitive=False)],
    out: Annotated[Path, Option(help="The folder for the files.")],
    mirror: Annotated[str | None, Option(help="A URL that holds the same files by name.")] = None,
) -> None:
    """Download the public AVSD dialogues and references, pinned and checked."""
    from dialogcore import downloads

    for line in downloads.fetch(downloads.AVSD, out, mirror):
        print(line, flush=True)
    print(downloads.AVSD_CREDIT)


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
    semantics: Annotated[Semantics, Option(case_sensitive=False)] = Semantics.compositional,
    global_threshold: float = GraphSettings.global_threshold,
    encoder: Annotated[str | None, Option(help="Compare sub-nodes in context, by this.")] = None,
    encoder_threshold: float = GraphSettings.encoder_threshold,
    workers: Workers = None,
) -> None:
    """Build every table for some dialogue files. Each file's stem names its split."""
    from turnpath._graphs import write_graphs

    settings = _checked(
        GraphSettings,
        spacy_model=spacy_model,
        resolver=resolver.value,
        vectors=vectors,
        threshold=threshold,
        max_ties=max_ties,
        semantics=semantics.value,
        global_threshold=global_threshold,
        encoder=encoder,
        encoder_threshold=encoder_threshold,
    )
    _print_counts(write_graphs(files, out, settings, workers))
    print(f"Tables: {out.absolute()} (pronouns resolved by: {settings.chosen_resolver()})")


@app.command()
def answer(
    model: Path,
    file: Path,
    out: Annotated[Path, Option(help="The result file to write.")],
    beam_size: int = SearchConfig.beam_size,
    max_words: int = SearchConfig.max_words,
    length_penalty: float = SearchConfig.length_penalty,
    path_beam_size: int = SearchConfig.path_beam_size,
    consensus: Annotated[int, Option(help="Samples that choose the answer. 0 is beam search.")] = (
        SearchConfig.consensus
    ),
    reranker: Annotated[Path | None, Option(help="An STM model to choose the answer.")] = None,
    reranker_weight: float = SearchConfig.reranker_weight,
    features: Features = None,
    no_video: NoVideo = False,
) -> None:
    """Answer each dialogue's last question, and give the reasoning path taken."""
    search = _checked(
        SearchConfig,
        beam_size=beam_size,
        max_words=max_words,
        length_penalty=length_penalty,
        path_beam_size=path_beam_size,
        consensus=consensus,
        reranker_weight=reranker_weight,
    )
    from turnpath._answer import answer_file

    videos = None if no_video else features or file.parent
    _print_counts(answer_file(model, file, out, search, videos, reranker))
    print(f"Answers: {out.absolute()}")


@app.command()
def explain(
    source: Annotated[Path, Argument(help="A tables folder, or a dialogue or NOESIS file.")],
    out: Annotated[Path, Option(help="The HTML page to write.")],
    model: Annotated[Path | None, Option(help="A PDC or STM model. Default: none.")] = None,
    dialogue: Annotated[
        list[str] | None, Option(help="A dialogue's or example's id. Repeat it for more.")
    ] = None,
    split: Annotated[str | None, Option(help="Of a tables folder.")] = None,
    turn: Annotated[int | None, Option(min=1, help="Default: the last.")] = None,
    answers: Annotated[Path | None, Option(help="For STM: the test set's answers.")] = None,
    features: Features = None,
    no_video: NoVideo = False,
) -> None:
    """Write one offline page: a dialogue's graph and paths, PDC's answer, or STM's heat maps."""
    from turnpath._explain import explain_dialogues

    videos = None if no_video else features or source.parent
    explain_dialogues(source, out, model, dialogue or [], split, turn, answers, videos)
    print(f"Page: {out.absolute()}")


@app.command()
def score_answers(
    result: Path,
    references: Annotated[Path, Option(help="The test set's multi-reference file.")],
    protocol: Annotated[Protocol, Option(case_sensitive=False)],
    as_json: AsJson = False,
) -> None:
    """Score a result file as the AVSD challenge did."""
    from pdc.scoring.display import describe_scores
    from pdc.scoring.scores import score_file

    scores = score_file(result, references, protocol.value)
    print(describe_scores(scores), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps({name: score for name, score in scores.items() if name != "model"}))


@app.command()
def rank(
    model: Path,
    file: Path,
    out: Annotated[Path, Option(help="The submission to write.")],
) -> None:
    """Rank the candidates of each example in a NOESIS file."""
    from turnpath._rank import rank_file

    _print_counts(rank_file(model, file, out))
    print(f"Submission: {out.absolute()}")


@app.command()
def score_ranking(
    submission: Path,
    answers: Annotated[Path, Option(help="The answers TSV, or a NOESIS file with answers.")],
    partial: Annotated[
        bool, Option("--partial", help="Count a right answer that is not ranked as a miss.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score a submission as the NOESIS challenge did."""
    from stm.metrics import describe_ranking
    from stm.submissions import score_submission

    scores = score_submission(submission, answers, partial)
    print(json.dumps(scores) if as_json else describe_ranking(scores))


@app.command()
def ensemble(
    models: Annotated[list[Path], Argument(metavar="MODEL...")],
    out: Annotated[Path, Option(help="The new model's folder.")],
) -> None:
    """Join trained ranking models into one that averages their scores."""
    from turnpath._rank import join_models

    print(f"Wrote an ensemble of {join_models(models, out)} to {out}")


@app.command()
def table(
    name: Annotated[Table, Argument(case_sensitive=False)],
    rows: Annotated[list[str] | None, Argument(help="Default: all.")] = None,
    workers: Workers = None,
) -> None:
    """Train and score the rows of a paper's table on this workspace's data."""
    if name.value.startswith("pdc"):
        from flows import pdc_table

        text = pdc_table.build_table(name.value, rows or [], workers)
    else:
        from flows import stm_table

        text = stm_table.build_table(name.value, rows or [], workers)
    if text is None:
        raise typer.Exit(1)
    print(text)


@app.command(hidden=True)
def stage(name: str, item: Annotated[str, Argument()] = "") -> None:
    """Run one stage. dvc.yaml calls this."""
    from flows.launch import run_stage

    run_stage(name, item)


def _print_counts(counts: Mapping[str, int]) -> None:
    for name, count in counts.items():
        if count:
            # A user's own names may follow the colon.
            words, colon, given = name.partition(":")
            print(f"{count:>10,}  {words.replace('_', ' ')}{colon}{given}")


def _checked(config: Callable[..., Config], **options: Any) -> Config:
    try:
        return config(**options)
    except ValueError as error:
        raise TurnpathError(f"--{str(error).replace('_', '-', 1)}.") from None


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        app()
    except TurnpathError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        # A full disk, a folder without write rights, a file where a folder should be.
        sys.exit(f"Error: {error.filename or Path.cwd()}: {error.strerror or error}.")
