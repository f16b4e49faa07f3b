"""The commands that take video files, and the flags that they share with `answer`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dialogcore.errors import TurnpathError
from pdc.video.files import require_video_extra
from pdc.video.settings import DescriptionSettings, FeatureSettings
from turnpath.cli.options import Plugins, print_counts, with_settings_flags

app = typer.Typer()
_DESCRIBING = "Describing a video that has no caption"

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
    model: Path,
    video: Annotated[Path | None, Option(help="The video file to ask about.")] = None,
    caption: Annotated[str | None, Option(help="Your own description of the scene.")] = None,
    features: Annotated[
        Path | None, Option(help="A folder of feature folders that has the video's already.")
    ] = None,
    *,
    describing: Describing,
    no_description: NoDescription = False,
    plugins: Plugins = None,
) -> None:
    """Answer typed or piped questions, one to a line, and show the path of each."""
    if features and not video:
        raise TurnpathError("--features are found by a video's name. Add --video FILE.")
    if video and not video.is_file():
        raise TurnpathError(f"--video {video}: is no file. Name one video file.")
    if video:
        require_video_extra()
    from turnpath.api.videos import IN_CHAT, VideoSource
    from turnpath.cli.chat import run_chat, start_chat

    source = VideoSource(features, video, None if no_description else describing, IN_CHAT)
    run_chat(start_chat(model, caption, source))
