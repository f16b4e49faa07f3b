"""Digests of just what PDC reads, to train and to answer, and the target turns of each split."""

from collections.abc import Sequence
from typing import Any

from dialogcore.storage.files import write_json
from pdc.data.dialogues import TEXT_TABLES, answering_tables, training_tables
from pdc.data.splits import pdc_targets
from turnpath.flows.corpora.description import WithReferences
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.pdc.inputs import (
    feature_settings,
    read_listings,
    split_videos,
    video_ids,
)
from turnpath.flows.stages.shared.digests import shard_digests


def run(job: Job) -> None:
    corpus, model = job.corpus, job.params.pdc_model(job.corpus_name)
    splits = corpus.training_splits
    # A fault in the test splits' features shouldn't wait for training to end.
    split_videos(job, [*splits, *corpus.tests])
    held_out = [] if isinstance(corpus, WithReferences) else corpus.tests
    targets = pdc_targets(job.tables, corpus.train, [*splits, *held_out], corpus.about_videos)

    def of_text(names: Sequence[str]) -> dict[str, Any]:
        digests: dict[str, Any] = {"targets": {n: vars(targets[n]) for n in names if n in targets}}
        for split in names:
            # In `tables`, a test split's own columns are added to the other splits' turns.
            digests |= shard_digests(job.inputs / split, TEXT_TABLES, [split])
        return digests

    def of_graphs(tables: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
        return shard_digests(job.tables, [t for t in tables if t not in TEXT_TABLES], names)

    digests, videos = of_graphs(training_tables(model), splits), set(video_ids(job, splits))
    for key, listing in sorted(read_listings(job).items()):
        if used := sorted(videos & listing.keys()):
            digests[key] = {video: listing[video].digest for video in used}
    digests |= {f"{stream} settings": own for stream, own in feature_settings(job).items()}
    write_json(job.pdc.training_digest, digests)
    write_json(job.pdc.text_digest, of_text(splits))
    tests = of_text(corpus.tests) | of_graphs(answering_tables(model), corpus.tests)
    write_json(job.pdc.test_digest, tests)
