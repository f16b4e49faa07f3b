"""Any of the graph steps, with a task for each shard."""

from collections import Counter
from functools import partial

from dialogcore.storage.files import publish_copy
from pdc.graph.declarations import STEPS
from pdc.graph.notices import notices
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts, tell
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.stages.graphs import step_inputs
from turnpath.flows.stages.graphs.step_shard import build_step


def run(job: Job) -> None:
    tables, step = job.tables, STEPS[job.stage]
    settings, counts = job.params.graph_settings(job.corpus_name), Counter[str]()
    with work_folder(job, settings, step_inputs(job)) as work:
        build = partial(build_step, job.stage, source=tables, out=work, settings=settings)
        for shard_counts in run_shards(build, tables, None, work):
            counts.update(shard_counts)
        for table in step.writes:
            publish_copy(work / table, tables / table)
        report_counts(counts, job.metrics())
        for notice in notices(counts):
            tell(notice)
