"""Every split's shards -> the `dialogues` and `turns` tables, once checked for leaks."""

import shutil
from collections.abc import Sequence

import pyarrow.parquet as pq

from dialogcore.storage.files import publish_folder, scratch_folder
from dialogcore.storage.tables import unify_shards
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    job.corpus.check_splits(job.inputs)
    report_counts(gather_tables(job, ("dialogues", "turns")), job.metrics())


def gather_tables(job: Job, tables: Sequence[str]) -> dict[str, int]:
    """Publish each table with the shards of all splits in `inputs/`, and count its rows."""
    counts = {}
    with scratch_folder(layout.LOCAL) as draft:
        for table in tables:
            for split in job.corpus.files:
                shutil.copytree(job.inputs / split / table, draft / table, dirs_exist_ok=True)
            shards = (draft / table).iterdir()
            counts[f"{table}_out"] = sum(pq.read_metadata(shard).num_rows for shard in shards)
        if "turns" in tables:
            unify_shards(draft)
        for table in tables:
            publish_folder(draft / table, job.tables / table)
    return counts
