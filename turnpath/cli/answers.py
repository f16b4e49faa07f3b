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
from pdc.video.settings import DescriptionSettings
from turnpath.cli.options import AsJson, Features, NoVideo, checked, print_counts, with_read_flags
from turnpath.cli.videos import NoDescription, SpeechModel, Videos, VisionModel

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
    reranker: Annotated[Path | None, Option(help="An STM model to choose the answer.")] = None,
    reranker_weight: float = SearchConfig.reranker_weight,
    wrong_paths: Annotated[
        bool, Option("--wrong-paths", help="As a test, follow other turns than the path's.")
    ] = False,
    features: Features = None,
    no_video: NoVideo = False,
    videos: Videos = None,
    vision_model: VisionModel = DescriptionSettings.vision_model,
    speech_model: SpeechModel = DescriptionSettings.speech_model,
    no_description: NoDescription = False,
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
        reranker_weight=reranker_weight,
        wrong_paths=wrong_paths,
    )
    from turnpath.api.answering import answer_file
    from turnpath.api.videos import VideoSource

    describing = None if no_description else DescriptionSettings(vision_model, speech_model)
    root = features or (None if videos else file.parent)
    source = VideoSource() if no_video else VideoSource(root, videos, describing)
    print_counts(answer_file(model, file, out, search, source, reranker, reading))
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
