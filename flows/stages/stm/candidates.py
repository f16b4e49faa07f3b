"""Every split's shards -> the `candidates` and `options` tables, and the tables' card."""

from dialogcore.storage.dataset_card import write_card
from dialogcore.storage.schemas import CANDIDATE_TABLES
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.stages.shared.inputs import gather_tables


def run(job: Job) -> None:
    report_counts(gather_tables(job, CANDIDATE_TABLES), job.metrics())
    write_card(job.tables)
