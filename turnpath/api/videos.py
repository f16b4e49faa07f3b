"""What a PDC model reads of a dialogue's video: its features, and a generated caption."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dialogcore.errors import TurnpathError, first_few
from dialogcore.runtime.progress import with_progress
from dialogcore.transcripts import Transcript
from pdc.data.dialogues import Features
from pdc.data.features import (
    Video,
    feature_folders,
    find_videos,
    list_folder,
    require_settings,
    stream_of,
)
from pdc.model.folder import SavedModel
from pdc.video.container import BadVideo, VideoFile, examine
from pdc.video.description import Description, describe
from pdc.video.extraction import FeatureFolder, require_no_faults
from pdc.video.files import VIDEOS_FOLDER, require_video_extra, videos_by_id
from pdc.video.settings import DescriptionSettings, FeatureSettings

Videos = str | Path | Sequence[str | Path] | Mapping[str, str | Path]
"""One file for all dialogues, files or folders in which each is named by its id, or files by id."""


class Advice(NamedTuple):
    """Holds the phrases in which errors tell a caller to give features, files or neither."""

    features: str
    files: str
    neither: str


IN_ANSWER = Advice("with --features", "with --videos", "with --no-video")
IN_CHAT = Advice("with --features", "with --video alone", "without --features and --video")
IN_EXPLAIN = Advice("with --features", "for all dialogues with --video", "with --no-video")
IN_PYTHON = Advice("as `features`", "as `videos`", "with `no_video`")


@dataclass(frozen=True)
class VideoSource:
    """Where dialogues' videos come from. With neither features nor files, they are blank."""

    features: Path | None = None
    """A folder of the streams' folders. The files, if also given, are then only described."""
    files: Videos | None = None
    describing: DescriptionSettings | None = None
    advice: Advice = IN_ANSWER


@dataclass(frozen=True)
class VideoInputs:
    """Holds what a model reads of some dialogues' videos, by the dialogues' ids."""

    dialogues: list[Transcript]
    """With a generated caption where one had none."""
    features: Mapping[str, Features]
    descriptions: dict[str, Description]


def encode_videos(
    model: SavedModel, dialogues: Sequence[Transcript], source: VideoSource
) -> VideoInputs:
    """Load or compute the videos' features, and describe the videos that have no caption."""
    ids, files, root = {dialogue.id for dialogue in dialogues}, source.files, source.features
    if root and not files and model.feature_settings and _has_only_videos(model, root):
        files, root = root / VIDEOS_FOLDER, None
    videos = _open_videos(ids, files) if files else {}
    features = _features(model, ids, root, videos, source.advice)
    described = {}
    if source.describing and model.network.config.captions != "none":
        bare = {d.id: videos[d.id] for d in dialogues if d.id in videos and not d.caption}
        distinct = list(dict.fromkeys(bare.values()))
        progress = with_progress(distinct, len(distinct), "describing videos")
        made = {video: describe(video, source.describing) for video in progress}
        described = {name: made[video] for name, video in bare.items()}
    captioned = [
        replace(d, caption=described[d.id].caption) if d.id in described else d for d in dialogues
    ]
    return VideoInputs(captioned, features, described)


def _has_only_videos(model: SavedModel, root: Path) -> bool:
    streams = set(map(stream_of, feature_folders(root)))
    return (root / VIDEOS_FOLDER).is_dir() and streams.isdisjoint(model.network.video_widths)


def _open_videos(ids: Collection[str], videos: Videos) -> dict[str, VideoFile]:
    """Give each dialogue's video, once all are found to be whole."""
    require_video_extra()
    if isinstance(videos, Mapping):
        place, files = "videos", {str(name): Path(path) for name, path in videos.items()}
    else:
        paths = list(map(Path, [videos] if isinstance(videos, str | Path) else videos))
        place, files = first_few(list(map(str, paths))), videos_by_id(paths)
        if len(paths) == 1 and paths[0].is_file():
            files = dict.fromkeys(ids, paths[0])
    if missing := sorted(set(ids) - files.keys()):
        raise TurnpathError(
            f"{place}: there is no video for {first_few(missing)}. Add one that is named as the "
            f"dialogue is, such as {missing[0]}.mp4."
        )
    examined, faults = {}, []
    for path in sorted({files[name] for name in ids}):
        try:
            examined[path] = examine(path)
        except BadVideo as fault:
            faults.append(str(fault))
    require_no_faults(faults)
    return {name: examined[files[name]] for name in ids}


def _features(
    model: SavedModel,
    ids: Collection[str],
    root: Path | None,
    videos: Mapping[str, VideoFile],
    advice: Advice,
) -> Mapping[str, Features]:
    """Give each dialogue's features: from the folder `root`, or from `videos`, or else blank."""
    widths = model.network.video_widths
    if not widths or not (root or videos):
        return {name: {stream: np.zeros((1, n)) for stream, n in widths.items()} for name in ids}
    if not root:
        return _ComputedFeatures(model, videos, advice)
    folders = {key: at for key, at in feature_folders(root).items() if stream_of(key) in widths}
    require_settings(folders, model.feature_settings, "the model's")
    try:
        listed = {key: (at, list_folder(at, set(ids))) for key, at in folders.items()}
        return find_videos(listed, ids, widths)
    except TurnpathError as error:
        files = f"give video files {advice.files}, " if model.feature_settings else ""
        raise TurnpathError(
            f"{error}\nThe streams' folders were looked for in {root.absolute()}. Name another "
            f"place {advice.features}, {files}or answer from the text alone {advice.neither}."
        ) from None


class _ComputedFeatures(dict[str, Features]):
    """Computes features with the model's settings, in a folder that is removed with this object."""

    def __init__(self, model: SavedModel, videos: Mapping[str, VideoFile], advice: Advice) -> None:
        widths = model.network.video_widths
        if foreign := sorted(widths.keys() - model.feature_settings.keys()):
            raise TurnpathError(
                f"The model was trained with features that another program made "
                f"({', '.join(foreign)}), so they can't be computed from a video file. Give them "
                f"{advice.features}, or train a model in a workspace from `turnpath init --videos`."
            )
        self._scratch = tempfile.TemporaryDirectory(prefix="turnpath-features-")
        settings = FeatureSettings.from_stored(model.feature_settings)
        folder = FeatureFolder(Path(self._scratch.name), settings, "model")
        keys = {video: str(number) for number, video in enumerate(dict.fromkeys(videos.values()))}
        for video, key in with_progress(keys.items(), len(keys), "encoding videos"):
            folder.add(key, video, key)
        for name, video in videos.items():
            self[name] = Video({stream: folder.array(keys[video], stream) for stream in widths})
