"""Every split's shards -> the `dialogues` and `turns` tables, once checked for leaks."""

from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.stages.shared.inputs import gather_tables


def run(job: Job) -> None:
    job.corpus.check_splits(job.inputs)
    report_counts(gather_tables(job, ("dialogues", "turns")), job.metrics())
