"""A model and a test split's tables -> a submission, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.storage.tables import list_shards
from stm.data.examples import TRAINING_TABLES
from stm.inference.ranking import load_and_rank, write_submission
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, split: str) -> None:
    rank_split(layout.STM_MODEL, split, layout.result_path("noesis", split))


def rank_split(model: Path, split: str, out: Path) -> None:
    tables, graphs = layout.TABLES / "noesis", layout.CONVERSATIONS
    inputs = [model, graphs, *(tables / table for table in TRAINING_TABLES)]
    with work_folder("rank", load_params(), split, inputs) as work:
        job = partial(load_and_rank, tables=tables, model=model, graphs=graphs)
        parts = run_shards(job, list_shards(tables, "turns", split), work)
        report_counts(write_submission(out, parts))
