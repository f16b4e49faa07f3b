"""The commands that rank with STM and score the rankings."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from turnpath.cli.options import AsJson, Plugins, print_counts

app = typer.Typer()


@app.command()
def rank(
    model: Path,
    file: Path,
    out: Annotated[Path, Option(help="The submission to write.")],
    text_ids: Annotated[
        bool,
        Option("--text-ids/--number-ids", help="The official scorer needs example ids as text."),
    ] = True,
    pool: Annotated[
        Path | None, Option(help="One file of candidates for all examples, as in subtask 2.")
    ] = None,
    shortlist: Annotated[
        int | None,
        Option(
            min=1, max=10_000, help="How many of the pool to rank for each.", show_default="100"
        ),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Rank the candidates of each example in a NOESIS file."""
    from turnpath.api.ranking import rank_file

    print_counts(rank_file(model, file, out, text_ids, pool, shortlist))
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
    from stm.evaluation.metrics import describe_ranking
    from stm.evaluation.submissions import score_submission

    scores = score_submission(submission, answers, partial)
    print(json.dumps(scores) if as_json else describe_ranking(scores))


@app.command()
def ensemble(
    models: Annotated[list[Path], Argument(metavar="MODEL...")],
    out: Annotated[Path, Option(help="The new model's folder.")],
    plugins: Plugins = None,
) -> None:
    """Join trained ranking models into one that averages their scores."""
    from turnpath.api.ranking import join_models

    print(f"Wrote an ensemble of {join_models(models, out)} to {out}")
