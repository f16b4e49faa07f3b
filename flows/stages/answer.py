"""A model and a test split's tables -> a result file, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.files import write_json
from dialogcore.tables import list_shards
from flows import layout
from flows.features import split_videos
from flows.params import load_params
from flows.reporting import report_counts
from flows.reranker import chosen_reranker
from flows.resume import work_folder
from flows.shards import run_shards
from pdc.answering import answer_shard, result_file
from pdc.dialogues import ANSWERING_TABLES
from pdc.model_folder import load_model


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
