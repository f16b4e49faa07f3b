"""A test split and its references -> oracle paths, in a tables folder of their own."""

from functools import partial

from dialogcore.errors import TurnpathError
from dialogcore.storage.dataset_card import write_card
from dialogcore.storage.files import publish_copy
from dialogcore.storage.tables import list_shards, read_table
from pdc.evaluation.matching import read_references
from pdc.graph.oracle import write_oracle_shard
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, split: str) -> None:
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
    out = layout.ORACLE_TABLES / split
    with work_folder(stage, params, (split, params.graph, answers), [tables / "turns"]) as work:
        job = partial(
            write_oracle_shard,
            tables=tables,
            out=work / "tables",
            answers=answers,
            settings=params.graph,
        )
        counts = run_shards(job, list_shards(tables, "turns", split), work)
        write_card(work / "tables")
        publish_copy(work / "tables", out)
        report_counts({"oracle_paths_out": sum(counts)})
