"""Digests of just what STM reads, to train and to rank."""

from dialogcore.storage.files import write_json
from dialogcore.storage.schemas import CANDIDATE_TABLES
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.shared.digests import shard_digests


def run(job: Job) -> None:
    at, corpus = job.stm, job.corpus
    parts = {at.training_digest: corpus.training_splits, at.test_digest: corpus.tests}
    for out, splits in parts.items():
        digests = shard_digests(at.tables, ("dialogues", "turns", *CANDIDATE_TABLES), splits)
        if graphs := job.params.linked_graphs:
            # The model records the graph settings that `paths` holds.
            digests |= shard_digests(graphs, ("edges", "paths"), splits)
        write_json(out, digests)
