"""Any of the graph steps, with a task for each shard."""

import json
from collections import Counter
from pathlib import Path

from prefect import flow

from dialogcore.files import publish_folder, write_json
from dialogcore.tables import list_shards
from flows import layout
from flows.params import load_params
from flows.reporting import report_counts
from flows.resume import work_folder
from flows.shards import run_shards
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import STEPS, build_shard


@flow
def stage_flow(stage: str, corpus: str) -> None:
    params, tables, step = load_params(), layout.TABLES / corpus, STEPS[stage]
    shards = list_shards(tables, step.reads[0])
    inputs = [tables / table for table in step.reads]
    with work_folder(stage, corpus, params, params.graph, inputs) as work:
        run_shards(
            build_and_mark,
            [shard for shard in shards if not _mark(work, shard).exists()],
            step=stage,
            tables=tables.absolute(),
            work=work,
            settings=params.graph,
        )
        counts: Counter[str] = Counter()
        for shard in shards:
            counts.update(json.loads(_mark(work, shard).read_bytes()))
        # Publishing moves the shards away, after which the marks must not vouch for them.
        for shard in shards:
            _mark(work, shard).unlink()
        for table in step.writes:
            publish_folder(work / table, tables / table)
    report_counts(counts, layout.METRICS / corpus / f"{stage}.json")


def build_and_mark(
    shard: str, step: str, tables: Path, work: Path, settings: GraphSettings
) -> None:
    write_json(_mark(work, shard), build_shard(step, shard, tables, work, settings))


def _mark(work: Path, shard: str) -> Path:
    return work / "done" / f"{shard}.json"
