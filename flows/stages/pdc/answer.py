"""A model and a test split's tables -> a result file, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.runtime.devices import gpu_count
from dialogcore.storage.files import write_json
from pdc.data.dialogues import answering_tables
from pdc.data.splits import pdc_targets
from pdc.inference.answering import answer_shard, result_file
from pdc.inference.held_out import answer_held_out_shard
from pdc.model.folder import load_model
from turnpath.flows.corpora.description import WithReferences
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.stages.pdc.feature_listings import split_videos
from turnpath.flows.stages.pdc.reranker import chosen_reranker
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    answer_split(job, job.pdc.result(job.item))


def answer_split(job: Job, out: Path, oracle: Path | None = None) -> None:
    """`oracle` is the folder of a table of paths to follow."""
    split, paths, search = job.item, job.pdc, job.params.pdc.search
    model, reranker = load_model(paths.model), chosen_reranker(job)
    if isinstance(corpus := job.corpus, WithReferences):
        answer_turns = partial(answer_shard, oracle=oracle)
    else:
        found = pdc_targets(job.tables, corpus.train, [split], corpus.about_videos)
        answer_turns = partial(answer_held_out_shard, targets=found[split].turns)
    answer = partial(
        answer_turns,
        tables=job.tables,
        model=paths.model,
        search=search,
        videos=split_videos(job, [split], model.network.video_widths),
        reranker=reranker,
    )
    inputs = [paths.model, layout.RERANKERS, paths.features, *filter(None, [oracle])]
    inputs += [job.tables / table for table in answering_tables(model.network.config)]
    with work_folder(job, (search, corpus.train), inputs, [paths.model_config, out]) as work:
        parts = run_shards(answer, job.tables, split, work, gpu_count())
        answers = {int(position): entry for part in parts for position, entry in part.items()}
        remarks = {"paths": "ORACLE, found from the first reference answer"} if oracle else {}
        remarks |= {"reranker": "stm"} if reranker else {}
        write_json(out, result_file(model, search, answers, **remarks))
        report_counts({"answers_out": sum(len(entry["dialog"]) for entry in answers.values())})
