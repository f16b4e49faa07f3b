"""Any of the graph steps, with a task for each shard."""

from collections import Counter
from functools import partial

from dialogcore.files import publish_copy
from dialogcore.tables import list_shards
from flows import layout
from flows.params import load_params
from flows.reporting import report_counts
from flows.resume import work_folder
from flows.shards import run_shards
from pdc.graph.steps import STEPS, build_shard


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
