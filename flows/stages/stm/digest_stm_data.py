"""A digest of all that STM is trained and validated on, and of nothing else."""

from dialogcore.storage.files import write_json
from dialogcore.storage.schemas import CANDIDATE_TABLES
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.shared.digests import shard_digests
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    digests: dict[str, str] = {}
    for split in job.corpus.training_splits:
        digests |= shard_digests(job.stm.tables, ("dialogues", "turns", *CANDIDATE_TABLES), split)
        if job.params.stm.model.linked_turns:
            # The model records the graph settings that `paths` holds.
            digests |= shard_digests(layout.CONVERSATIONS, ("edges", "paths"), split)
    write_json(job.stm.data_digest, digests)
