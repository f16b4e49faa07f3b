"""A model and a test split's tables -> a submission, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.tables import list_shards
from flows import layout
from flows.params import load_params
from flows.reporting import report_counts
from flows.resume import work_folder
from flows.shards import run_shards
from stm.examples import TRAINING_TABLES
from stm.ranking import load_and_rank, write_submission


def run(stage: str, split: str) -> None:
    rank_split(layout.STM_MODEL, split, layout.result_path("noesis", split))


def rank_split(model: Path, split: str, out: Path) -> None:
    tables, graphs = layout.TABLES / "noesis", layout.CONVERSATIONS
    inputs = [model, graphs, *(tables / table for table in TRAINING_TABLES)]
    with work_folder("rank", load_params(), split, inputs) as work:
        job = partial(load_and_rank, tables=tables, model=model, graphs=graphs)
        parts = run_shards(job, list_shards(tables, "turns", split), work)
        report_counts(write_submission(out, parts))
