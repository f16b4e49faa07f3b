"""A model and a test split's tables -> a result file, with a task for each shard."""

from collections.abc import Mapping
from pathlib import Path

from prefect import flow

from dialogcore.files import write_json
from dialogcore.tables import list_shards, read_shards
from flows import layout
from flows.features import split_videos
from flows.params import load_params
from flows.reporting import report_counts
from flows.shards import run_shards
from pdc.answering import Answers, answer_tables, result_file
from pdc.dialogues import ANSWERING_TABLES, Features
from pdc.model.config import SearchConfig
from pdc.model_folder import load_model


@flow
def stage_flow(stage: str, split: str) -> None:
    answer_split(split, layout.result_path("avsd", split))


def answer_split(split: str, out: Path, oracle: Path | None = None) -> None:
    """`oracle` is the folder of a table of paths to follow."""
    params, tables = load_params(), layout.TABLES / "avsd"
    model, search = load_model(layout.PDC_MODEL), params.pdc.search
    parts = run_shards(
        answer_shard,
        list_shards(tables, "turns", split),
        tables=tables.absolute(),
        model=layout.PDC_MODEL.absolute(),
        search=search,
        videos=split_videos(params.avsd, [split], model.network.video_widths),
        oracle=oracle and oracle.absolute(),
    )
    answers = {position: entry for part in parts for position, entry in part.items()}
    remarks = {"paths": "ORACLE, found from the first reference answer"} if oracle else {}
    write_json(out, result_file(model, search, answers, **remarks))
    report_counts({"answers_out": len(answers)})


def answer_shard(
    shard: str,
    tables: Path,
    model: Path,
    search: SearchConfig,
    videos: Mapping[str, Features],
    oracle: Path | None,
) -> Answers:
    given = {table: read_shards(tables, table, [shard]) for table in ANSWERING_TABLES}
    if oracle:
        given["oracle_paths"] = read_shards(oracle, "oracle_paths", [shard])
    return answer_tables(load_model(model), given, search, videos)
