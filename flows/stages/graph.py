"""Any of the graph steps, with a task for each shard."""

from collections import Counter
from functools import partial

from dialogcore.storage.files import publish_copy
from dialogcore.storage.tables import list_shards
from pdc.graph.steps import STEPS, build_shard
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, corpus: str) -> None:
    params, tables, step = load_params(), layout.TABLES / corpus, STEPS[stage]
    counts: Counter[str] = Counter()
    with work_folder(stage, params, params.graph, [tables / table for table in step.reads]) as work:
        job = partial(build_shard, stage, source=tables, out=work, settings=params.graph)
        for shard_counts in run_shards(job, list_shards(tables, step.reads[0]), work):
            counts.update(shard_counts)
        for table in step.writes:
            publish_copy(work / table, tables / table)
        report_counts(counts, layout.METRICS / corpus / f"{stage}.json")
