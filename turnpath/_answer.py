"""`turnpath answer`: graphs built as they were for training, then last questions answered."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

import numpy as np

from dialogcore.avsd import read_dialogues, to_shards
from dialogcore.errors import TurnpathError
from dialogcore.files import write_json
from dialogcore.progress import with_progress
from pdc.answering import Answers, answer_tables, result_file
from pdc.dialogues import Features
from pdc.features import feature_folders, find_videos, list_folder, stream_of
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import STEPS, build_in_memory
from pdc.model.config import SearchConfig
from pdc.model_folder import load_model


def answer_file(
    folder: Path, file: Path, out: Path, search: SearchConfig, features: Path | None
) -> int:
    """With no `features` folder, a model that learned from video gets a blank one."""
    if out.is_dir() or out.resolve() == file.resolve():
        raise TurnpathError(f"--out {out}: is a folder or the input itself. Name a new file.")
    shards = list(to_shards(read_dialogues(file), file.stem))
    model = load_model(folder)
    ids = {video for shard in shards for video in shard["dialogues"]["dialogue_id"].to_pylist()}
    widths = model.network.video_widths
    videos = _videos(ids, widths, features)
    settings = GraphSettings(**{key.name: model.graph[key.name] for key in fields(GraphSettings)})
    steps = [step for step in STEPS if step != "paths"]
    answers: Answers = {}
    for shard in with_progress(shards, len(shards), "answering"):
        answers |= answer_tables(model, build_in_memory(shard, settings, steps), search, videos)
    remarks = {"video": "blank, though trained with video"} if widths and not features else {}
    write_json(out, result_file(model, search, answers, **remarks))
    return len(answers)


def _videos(ids: set[str], widths: Mapping[str, int], root: Path | None) -> Mapping[str, Features]:
    if not root or not widths:
        return {video: {stream: np.zeros((1, n)) for stream, n in widths.items()} for video in ids}
    folders = {
        key: (folder, list_folder(folder, ids))
        for key, folder in feature_folders(root).items()
        if stream_of(key) in widths
    }
    try:
        return find_videos(folders, ids, widths)
    except TurnpathError as error:
        raise TurnpathError(
            f"{error}\nThe streams' folders were looked for in {root}. Name another place with "
            "--features, or answer from the text alone with --no-video."
        ) from None
