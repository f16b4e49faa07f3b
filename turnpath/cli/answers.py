"""The commands that answer with PDC and score the answers."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from pdc.config import SearchConfig
from turnpath.cli.options import (
    AsJson,
    Features,
    NoVideo,
    Plugins,
    Reading,
    print_counts,
    with_settings_flags,
)
from turnpath.cli.videos import Describing, NoDescription, Videos

app = typer.Typer()


@app.command()
@with_settings_flags
def answer(
    model: Path,
    file: Path,
    out: Annotated[Path, Option(help="The result file to write.")],
    search: SearchConfig,
    reranker: Annotated[Path | None, Option(help="An STM model to choose the answer.")] = None,
    features: Features = None,
    no_video: NoVideo = False,
    videos: Videos = None,
    *,
    describing: Describing,
    no_description: NoDescription = False,
    reading: Reading,
    plugins: Plugins = None,
) -> None:
    """Answer each dialogue's last question, and give the reasoning path taken."""
    from turnpath.api.answering import answer_file
    from turnpath.api.videos import VideoSource

    root = features or (None if videos else file.parent)
    source = (
        VideoSource()
        if no_video
        else VideoSource(root, videos, None if no_description else describing)
    )
    print_counts(answer_file(model, file, out, search, source, reranker, reading))
    print(f"Answers: {out.absolute()}")


@app.command()
def score_answers(
    result: Path,
    references: Annotated[Path, Option(help="The test set's multi-reference file.")],
    protocol: Annotated[Literal["dstc7", "dstc8"], Option(case_sensitive=False)],
    as_json: AsJson = False,
) -> None:
    """Score a result file as the AVSD challenge did."""
    from pdc.evaluation.display import describe_scores
    from pdc.evaluation.scores import score_file

    scores = score_file(result, references, protocol)
    print(describe_scores(scores), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps({name: score for name, score in scores.items() if name != "model"}))
