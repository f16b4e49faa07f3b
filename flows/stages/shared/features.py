"""A corpus's feature folders, as the `read-features` stage has listed them."""

import json
from collections.abc import Iterable, Mapping

from dialogcore.storage.tables import read_table
from pdc.data.features import FeatureFile, Listing, Video, find_videos
from turnpath.flows.corpora.description import WithFeatures
from turnpath.flows.runtime.job import Job


def read_listings(job: Job) -> dict[str, Listing]:
    """Give the files of each folder, by the folder's key in params.yaml."""
    listed = {
        key: json.loads((job.pdc.features / f"{key}.json").read_bytes())
        for key in job.corpus_as(WithFeatures).features
    }
    return {
        key: {video: FeatureFile(**file) for video, file in files.items()}
        for key, files in listed.items()
    }


def video_ids(job: Job, splits: Iterable[str]) -> list[str]:
    tables = (read_table(job.inputs / split, "dialogues") for split in splits)
    return [video for table in tables for video in table["dialogue_id"].to_pylist()]


def split_videos(
    job: Job, splits: Iterable[str], widths: Mapping[str, int] | None = None
) -> dict[str, Video]:
    """Give the features of the splits' videos. `widths` are those of a trained model's streams."""
    given = job.corpus_as(WithFeatures).features
    folders = {key: (given[key], listing) for key, listing in read_listings(job).items()}
    return find_videos(folders, video_ids(job, splits), widths)
