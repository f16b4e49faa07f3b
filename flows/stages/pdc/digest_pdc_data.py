"""A digest of all that PDC is trained and validated on, and of nothing else."""

from typing import Any

from dialogcore.storage.files import write_json
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.pdc.feature_listings import (
    feature_settings,
    read_listings,
    split_videos,
    video_ids,
)
from turnpath.flows.stages.shared.digests import shard_digests


def run(job: Job) -> None:
    splits, digests = job.corpus.training_splits, dict[str, Any]()
    # A fault in the test splits' features shouldn't wait for training to end.
    split_videos(job, [*splits, *job.corpus.tests])
    further = ["relevance"] if job.params.pdc.model.reads_relevance else []
    for split in splits:
        # In `tables`, a test split's own columns are added to the other splits' turns.
        digests |= shard_digests(job.inputs / split, ("dialogues", "turns"), split)
        digests |= shard_digests(job.tables, ("edges", "paths", *further), split)
    videos = set(video_ids(job, splits))
    for key, listing in sorted(read_listings(job).items()):
        if used := sorted(videos & listing.keys()):
            digests[key] = {video: listing[video].digest for video in used}
    digests |= {f"{stream} settings": own for stream, own in feature_settings(job).items()}
    write_json(job.pdc.data_digest, digests)
