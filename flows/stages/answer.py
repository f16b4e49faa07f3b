"""A model and a test split's tables -> a result file, with a task for each shard."""

from pathlib import Path

from prefect import flow

from dialogcore.files import write_json
from dialogcore.tables import list_shards, read_shards
from flows import layout
from flows.params import load_params
from flows.reporting import report_counts
from flows.shards import run_shards
from pdc.answering import Answers, answer_tables, result_file
from pdc.dialogues import ANSWERING_TABLES
from pdc.model.config import SearchConfig
from pdc.model_folder import load_model


@flow
def stage_flow(stage: str, split: str) -> None:
    search, tables = load_params().pdc.search, layout.TABLES / "avsd"
    parts = run_shards(
        answer_shard,
        list_shards(tables, "turns", split),
        tables=tables.absolute(),
        model=layout.PDC_MODEL.absolute(),
        search=search,
    )
    answers = {position: entry for part in parts for position, entry in part.items()}
    write_json(
        layout.result_path("avsd", split),
        result_file(load_model(layout.PDC_MODEL), search, answers),
    )
    report_counts({"answers_out": len(answers)})


def answer_shard(shard: str, tables: Path, model: Path, search: SearchConfig) -> Answers:
    given = {table: read_shards(tables, table, [shard]) for table in ANSWERING_TABLES}
    return answer_tables(load_model(model), given, search)
