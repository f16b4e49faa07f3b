"""The commands that take video files, and the flags that they share with `answer`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dialogcore.errors import TurnpathError
from pdc.video.files import require_video_extra
from pdc.video.settings import DescriptionSettings, FeatureSettings
from turnpath.cli.options import checked, print_counts

app = typer.Typer()
_DESCRIBING = "Describing a video that has no caption"
_ENCODER = "A name on Hugging Face, or a folder."
_RATE = "Steps for each second of video."

Videos = Annotated[
    list[Path] | None,
    Option(
        "--videos",
        "--video",
        help="A folder of videos named by the dialogues' ids, or one file for all dialogues.",
    ),
]
VisionModel = Annotated[str, Option(help="What sees it.", rich_help_panel=_DESCRIBING)]
SpeechModel = Annotated[str, Option(help="The Whisper that hears it.", rich_help_panel=_DESCRIBING)]
NoDescription = Annotated[
    bool, Option("--no-description", help="Leave it without one.", rich_help_panel=_DESCRIBING)
]


@app.command()
def features(
    videos: Annotated[list[Path], Argument(metavar="VIDEO...", help="Files or folders.")],
    out: Annotated[Path, Option(help="The folder for the streams' folders.")],
    picture_encoder: Annotated[str, Option(help=_ENCODER)] = FeatureSettings.picture_encoder,
    picture_rate: Annotated[float, Option(help=_RATE)] = FeatureSettings.picture_rate,
    frame_size: Annotated[int, Option(help="Frames are scaled to this many pixels a side.")] = (
        FeatureSettings.frame_size
    ),
    grid: Annotated[int, Option(help="Rows and columns of a frame's cells. 0 is none.")] = (
        FeatureSettings.grid
    ),
    sound_encoder: Annotated[str, Option(help=_ENCODER)] = FeatureSettings.sound_encoder,
    sound_rate: Annotated[float, Option(help=_RATE)] = FeatureSettings.sound_rate,
) -> None:
    """Write a picture stream and a sound stream of features for each video."""
    settings = checked(
        FeatureSettings,
        picture_encoder=picture_encoder,
        picture_rate=picture_rate,
        frame_size=frame_size,
        grid=grid,
        sound_encoder=sound_encoder,
        sound_rate=sound_rate,
    )
    from pdc.video.extraction import require_no_faults
    from turnpath.api.features import write_features

    outcome = write_features(videos, out, settings)
    print_counts(outcome.counts)
    require_no_faults(outcome.faults, "The others' features are kept." if outcome.counts else "")
    print(f"Features: {out.absolute()}")


@app.command()
def chat(
    model: Path,
    video: Annotated[Path | None, Option(help="The video file to ask about.")] = None,
    caption: Annotated[str | None, Option(help="Your own description of the scene.")] = None,
    features: Annotated[
        Path | None, Option(help="A folder of feature folders that has the video's already.")
    ] = None,
    vision_model: VisionModel = DescriptionSettings.vision_model,
    speech_model: SpeechModel = DescriptionSettings.speech_model,
    no_description: NoDescription = False,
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

    describing = None if no_description else DescriptionSettings(vision_model, speech_model)
    run_chat(start_chat(model, caption, VideoSource(features, video, describing, IN_CHAT)))
