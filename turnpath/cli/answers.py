"""The commands that answer with PDC and score the answers."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from dialogcore.readers.options import ReadOptions
from pdc.config import SearchConfig
from turnpath.cli.options import AsJson, Features, NoVideo, checked, print_counts, with_read_flags

app = typer.Typer()
Protocol = StrEnum("Protocol", ["dstc7", "dstc8"])


@app.command()
@with_read_flags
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
    *,
    reading: ReadOptions,
) -> None:
    """Answer each dialogue's last question, and give the reasoning path taken."""
    search = checked(
        SearchConfig,
        beam_size=beam_size,
        max_words=max_words,
        length_penalty=length_penalty,
        path_beam_size=path_beam_size,
        consensus=consensus,
        reranker_weight=reranker_weight,
    )
    from turnpath.commands.answer import answer_file

    videos = None if no_video else features or file.parent
    print_counts(answer_file(model, file, out, search, videos, reranker, reading))
    print(f"Answers: {out.absolute()}")


@app.command()
def score_answers(
    result: Path,
    references: Annotated[Path, Option(help="The test set's multi-reference file.")],
    protocol: Annotated[Protocol, Option(case_sensitive=False)],
    as_json: AsJson = False,
) -> None:
    """Score a result file as the AVSD challenge did."""
    from pdc.evaluation.display import describe_scores
    from pdc.evaluation.scores import score_file

    scores = score_file(result, references, protocol.value)
    print(describe_scores(scores), file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps({name: score for name, score in scores.items() if name != "model"}))
