"""A corpus's feature folders, as the `read-features` stage has listed them."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dialogcore.storage.tables import read_table
from pdc.data.features import (
    FeatureFile,
    Listing,
    Video,
    find_videos,
    read_settings,
    require_settings,
    stream_of,
)
from turnpath.flows.runtime.job import Job


def read_listings(job: Job) -> dict[str, Listing]:
    """Give the files of each folder, by the folder's key in params.yaml."""
    listed = {
        key: json.loads((job.pdc.features / f"{key}.json").read_bytes())
        for key in job.params.feature_folders(job.corpus_name)
    }
    return {
        key: {video: FeatureFile(**file) for video, file in files.items()}
        for key, files in listed.items()
    }


def feature_settings(job: Job) -> dict[str, dict[str, Any]]:
    """Give how each stream was made, where Turnpath made it, for a model to remember.

    A stream's folders must agree with each other, and with any model that is fine-tuned.
    """
    folders = job.params.feature_folders(job.corpus_name)
    made = {stream_of(key): own for key, at in folders.items() if (own := read_settings(at))}
    require_settings(folders, made, "the stream's others")
    start = Path(job.params.pdc.training.start_from or "", "config.json")
    # Training names the fault of a folder that is no model.
    if job.params.pdc.training.start_from:
        with suppress(OSError, ValueError):
            trained = json.loads(start.read_bytes())
            own = {
                k: at
                for k, at in folders.items()
                if stream_of(k) in trained.get("video_widths", ())
            }
            require_settings(own, trained.get("feature_settings", {}), f"those of {start.parent}")
    return made


def video_ids(job: Job, splits: Iterable[str]) -> list[str]:
    tables = (read_table(job.inputs / split, "dialogues") for split in splits)
    return [video for table in tables for video in table["dialogue_id"].to_pylist()]


def split_videos(
    job: Job, splits: Iterable[str], widths: Mapping[str, int] | None = None
) -> dict[str, Video]:
    """Give the features of the splits' videos. `widths` are those of a trained model's streams."""
    given = job.params.feature_folders(job.corpus_name)
    folders = {key: (given[key], listing) for key, listing in read_listings(job).items()}
    return find_videos(folders, video_ids(job, splits), widths)
