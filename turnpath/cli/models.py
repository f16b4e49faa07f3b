"""The commands that feed, run, score and explain trained models."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from dialogcore.errors import TurnpathError
from pdc.config import MAX_ANSWER_TOKENS, SearchConfig
from pdc.video.files import require_video_extra
from pdc.video.settings import DescriptionSettings, FeatureSettings
from turnpath.cli.options import AsJson, Plugins, Reading, print_counts, with_settings_flags

app = typer.Typer()
_DESCRIBING = "Describing a video that has no caption"

AnyModel = Annotated[
    Path, Argument(help="A PDC model's folder, or the name of a Hugging Face chat model.")
]
Budget = Annotated[
    int | None,
    Option(min=0, help="How many tokens of earlier turns a chat model reads.", show_default="512"),
]
Features = Annotated[
    Path | None, Option(help="The folder of the feature folders. Default: that of the dialogues.")
]
NoVideo = Annotated[bool, Option("--no-video", help="Answer from the text alone.")]
Videos = Annotated[
    list[Path] | None,
    Option(
        "--videos",
        "--video",
        help="A folder of videos named by the dialogues' ids, or one file for all dialogues.",
    ),
]
Describing = Annotated[DescriptionSettings, _DESCRIBING]
NoDescription = Annotated[
    bool, Option("--no-description", help="Leave it without one.", rich_help_panel=_DESCRIBING)
]


@app.command()
@with_settings_flags
def features(
    videos: Annotated[list[Path], Argument(metavar="VIDEO...", help="Files or folders.")],
    out: Annotated[Path, Option(help="The folder for the streams' folders.")],
    settings: FeatureSettings,
) -> None:
    """Write a picture stream and a sound stream of features for each video."""
    from pdc.video.extraction import require_no_faults
    from turnpath.api.features import write_features

    outcome = write_features(videos, out, settings)
    print_counts(outcome.counts)
    require_no_faults(outcome.faults, "The others' features are kept." if outcome.counts else "")
    print(f"Features: {out.absolute()}")


@app.command()
@with_settings_flags
def chat(
    model: AnyModel,
    history: Annotated[Path | None, Option(help="A dialogue file to start from.")] = None,
    dialogue: Annotated[str | None, Option(help="Its id, if that file has several.")] = None,
    video: Annotated[Path | None, Option(help="The video file to ask about.")] = None,
    caption: Annotated[str | None, Option(help="Your own description of the scene.")] = None,
    features: Annotated[
        Path | None, Option(help="A folder of feature folders that has the video's already.")
    ] = None,
    beam_size: Annotated[
        int | None,
        Option(
            min=1, max=100, help="1 shows each word at once. Default: 5, or 1 for a chat model."
        ),
    ] = None,
    max_words: Annotated[
        int | None, Option(min=1, max=MAX_ANSWER_TOKENS, help="The most tokens of an answer.")
    ] = None,
    budget: Budget = None,
    *,
    describing: Describing,
    no_description: NoDescription = False,
    reading: Reading,
    plugins: Plugins = None,
) -> None:
    """Answer typed or piped questions, one to a line, and show any path of each."""
    if dialogue and not history:
        raise TurnpathError("--dialogue names one of a file's dialogues. Add --history FILE.")
    if features and not video:
        raise TurnpathError("--features are found by a video's name. Add --video FILE.")
    if video and not video.is_file():
        raise TurnpathError(f"--video {video}: is no file. Name one video file.")
    if video:
        require_video_extra()
    from turnpath.api.videos import IN_CHAT, VideoSource
    from turnpath.cli.chat import read_history, run_chat, start_chat

    source = VideoSource(features, video, None if no_description else describing, IN_CHAT)
    earlier = read_history(history, dialogue, reading) if history else None
    run_chat(start_chat(model, caption, source, earlier, budget), beam_size, max_words)


@app.command()
@with_settings_flags
def answer(
    model: AnyModel,
    file: Path,
    out: Annotated[Path, Option(help="The result file to write.")],
    search: SearchConfig,
    reranker: Annotated[Path | None, Option(help="An STM model to choose the answer.")] = None,
    features: Features = None,
    no_video: NoVideo = False,
    videos: Videos = None,
    budget: Budget = None,
    *,
    describing: Describing,
    no_description: NoDescription = False,
    reading: Reading,
    plugins: Plugins = None,
) -> None:
    """Answer each dialogue's last question, or its side questions, with the paths taken."""
    from turnpath.api.answering import answer_file
    from turnpath.api.videos import VideoSource

    root = features or (None if videos else file.parent)
    given = VideoSource(root, videos, None if no_description else describing)
    source = VideoSource() if no_video else given
    print_counts(answer_file(model, file, out, search, source, reranker, reading, budget))
    print(f"Answers: {out.absolute()}")


@app.command()
def export(
    model: Path,
    out: Annotated[Path, Option(help="A new folder for the language model.")],
    plugins: Plugins = None,
) -> None:
    """Write a PDC model's tuned language model as a folder that transformers loads."""
    from pdc.model.export import export_model

    for difference in export_model(model, out):
        print(difference)
    print(f"Language model: {out.absolute()}")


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


@app.command()
@with_settings_flags
def explain(
    source: Annotated[Path, Argument(help="A tables folder, or a dialogue or NOESIS file.")],
    out: Annotated[Path, Option(help="The HTML page to write.")],
    model: Annotated[Path | None, Option(help="A PDC or STM model. Default: none.")] = None,
    dialogue: Annotated[
        list[str] | None, Option(help="A dialogue's or example's id. Repeat it for more.")
    ] = None,
    first: Annotated[
        int | None, Option(min=1, help="Show this many dialogues. Default: up to 200.")
    ] = None,
    split: Annotated[str | None, Option(help="Of a tables folder.")] = None,
    turn: Annotated[
        int | None, Option(min=1, help="The turn to open at. Default: the last.")
    ] = None,
    answers: Annotated[Path | None, Option(help="For STM: the test set's answers.")] = None,
    features: Features = None,
    video: Annotated[
        list[Path] | None, Option(help="A video named after its dialogue, or a folder of them.")
    ] = None,
    no_video: NoVideo = False,
    *,
    describing: Describing,
    no_description: NoDescription = False,
    reading: Reading,
    plugins: Plugins = None,
) -> None:
    """Write one offline page to explore dialogues' graphs, PDC's answers or STM's heat maps."""
    from turnpath.explain import explain_dialogues
    from turnpath.explain.request import Request, Selector

    selector = Selector(dialogue or (), split, first)
    captions = None if no_description else describing
    request = Request(
        source, model, selector, turn, answers, features, video or (), no_video, reading, captions
    )
    print_counts(explain_dialogues(request, out))
    print(f"Page: {out.absolute()}")
