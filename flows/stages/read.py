"""One split's file -> its shards. A stage for each lets DVC depend on exactly those files."""

from collections import Counter

from dialogcore.storage.files import publish_folder, scratch_folder
from dialogcore.storage.tables import write_split
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    counts: Counter[str] = Counter()
    with scratch_folder(layout.LOCAL) as scratch:
        counts.update(write_split(job.corpus.read(job.item, counts), job.item, scratch / "split"))
        publish_folder(scratch / "split", job.inputs / job.item)
    report_counts(+counts)
