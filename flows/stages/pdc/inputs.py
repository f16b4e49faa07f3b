"""What earlier stages have found for PDC: its target turns, and its feature files."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dialogcore.storage.tables import read_table
from dialogcore.targets import Targets
from pdc.config import Captions
from pdc.data.features import (
    FeatureFile,
    Listing,
    Video,
    find_videos,
    read_settings,
    require_settings,
    stream_of,
)
from pdc.data.splits import Shard, training_data
from turnpath.flows.runtime.job import Job


def stored_targets(digest: Path) -> dict[str, Targets]:
    """Give the targets of each split that a digest covers."""
    stored = json.loads(digest.read_bytes())["targets"]
    return {split: Targets(own["turns"], Counter(own["left_out"])) for split, own in stored.items()}


def training_shards(
    job: Job, captions: Captions, videos: Mapping[str, Video], table_names: Sequence[str]
) -> tuple[list[Shard], list[Shard]]:
    """Give the shards to train on, and those to validate on."""
    corpus, share = job.corpus, job.params.pdc.training.held_out_share
    targets = stored_targets(job.pdc.text_digest)
    return training_data(
        job.tables, corpus.train, corpus.valid, share, captions, videos, table_names, targets
    )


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
