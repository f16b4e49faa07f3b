"""A model and a test split's tables -> a submission, with a task for each shard."""

from collections import Counter
from pathlib import Path

from prefect import flow

from dialogcore.tables import list_shards
from flows import layout
from flows.reporting import report_counts
from flows.shards import run_shards
from stm.model_folder import load_models
from stm.ranking import Ranking, rank_shard, write_submission


@flow
def stage_flow(stage: str, split: str) -> None:
    rank_split(layout.STM_MODEL, split, layout.result_path("noesis", split))


def rank_split(model: Path, split: str, out: Path) -> None:
    tables = layout.TABLES / "noesis"
    parts = run_shards(
        load_and_rank,
        list_shards(tables, "turns", split),
        tables=tables.absolute(),
        model=model.absolute(),
    )
    write_submission(out, (ranking for rankings, _ in parts for ranking in rankings))
    report_counts(sum((counts for _, counts in parts), Counter[str]()))


def load_and_rank(shard: str, tables: Path, model: Path) -> tuple[list[Ranking], Counter[str]]:
    return rank_shard(load_models(model), tables, shard)
