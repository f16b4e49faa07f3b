"""A model and a test split's tables -> a result file, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.storage.files import write_json
from dialogcore.storage.tables import list_shards
from pdc.data.dialogues import ANSWERING_TABLES
from pdc.inference.answering import answer_shard, result_file
from pdc.model.folder import load_model
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.stages.shared.features import split_videos
from turnpath.flows.stages.shared.reranker import chosen_reranker
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, split: str) -> None:
    answer_split(split, layout.result_path("avsd", split))


def answer_split(split: str, out: Path, oracle: Path | None = None) -> None:
    """`oracle` is the folder of a table of paths to follow."""
    params, tables = load_params(), layout.TABLES / "avsd"
    model, search = load_model(layout.PDC_MODEL), params.pdc.search
    job = partial(
        answer_shard,
        tables=tables,
        model=layout.PDC_MODEL,
        search=search,
        videos=split_videos(params.avsd, [split], model.network.video_widths),
        oracle=oracle,
        reranker=chosen_reranker(params),
    )
    inputs = [layout.PDC_MODEL, layout.RERANKERS, layout.FEATURES, *filter(None, [oracle])]
    inputs += [tables / table for table in ANSWERING_TABLES]
    with work_folder("answer", params, (split, search), inputs) as work:
        parts = run_shards(job, list_shards(tables, "turns", split), work)
        answers = {int(position): entry for part in parts for position, entry in part.items()}
        remarks = {"paths": "ORACLE, found from the first reference answer"} if oracle else {}
        remarks |= {"reranker": "stm"} if params.corpora.reranker else {}
        write_json(out, result_file(model, search, answers, **remarks))
        report_counts({"answers_out": len(answers)})
