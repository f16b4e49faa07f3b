"""A test split and its references -> oracle paths, in a tables folder of their own."""

from dataclasses import asdict
from pathlib import Path

from prefect import flow

from dialogcore.errors import TurnpathError
from dialogcore.files import publish_folder, scratch_folder
from dialogcore.tables import list_shards, read_shards, read_table, write_shard
from flows import layout
from flows.params import load_params
from flows.reporting import report_counts
from flows.shards import run_shards
from pdc.graph.oracle import oracle_paths
from pdc.graph.settings import GraphSettings
from pdc.scoring.matching import read_references


@flow
def stage_flow(stage: str, split: str) -> None:
    params, tables = load_params(), layout.TABLES / "avsd"
    file = params.avsd.oracle[split]
    references, turns = read_references(file), read_table(tables, "turns", split).to_pydict()
    answers = {}
    for video, last in dict(zip(turns["dialogue_id"], turns["turn"], strict=True)).items():
        turn, texts = references.get(video, (0, []))
        if turn != last:
            raise TurnpathError(
                f"{file}: has no reference for turn {last} of video {video}, the last in split "
                f"{split}. Name that split's references in avsd.oracle.{split}."
            )
        answers[video] = texts[0]
    with scratch_folder(layout.ORACLE_TABLES) as scratch:
        counts = run_shards(
            find_in_shard,
            list_shards(tables, "turns", split),
            tables=tables.absolute(),
            out=(scratch / split).absolute(),
            answers=answers,
            settings=params.graph,
        )
        publish_folder(scratch / split, layout.ORACLE_TABLES / split)
    report_counts({"oracle_paths_out": sum(counts)})


def find_in_shard(
    shard: str, tables: Path, out: Path, answers: dict[str, str], settings: GraphSettings
) -> int:
    paths = oracle_paths(read_shards(tables, "turns", [shard]), answers, settings)
    marked = asdict(settings) | {"oracle": "found from the first reference answer"}
    write_shard(out, "oracle_paths", shard, paths, marked)
    return len(paths)
