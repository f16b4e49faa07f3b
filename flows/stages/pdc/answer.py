"""A model and a test split's tables -> a result file, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.runtime.devices import gpu_count
from dialogcore.storage.files import write_json
from pdc.inference.answering import count_answers, result_file
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.stages.pdc.answer_shard import answer_shard, model_loader
from turnpath.flows.stages.pdc.inputs import split_videos, stored_targets


def run(job: Job, oracle: Path | None = None) -> None:
    """Answer the job's split. `oracle` is the folder of a table of paths to follow."""
    split, paths, search, load = job.item, job.pdc, job.params.pdc.search, model_loader(job)
    model, out = load(), paths.result(split, bool(oracle))
    # A split with a references file has no targets of its own.
    found = stored_targets(paths.test_digest).get(split)
    videos = split_videos(job, [split], model.network.video_widths)
    targets = found.turns if found else None
    answer = partial(answer_shard, load, search, videos, targets, job.tables, oracle)
    inputs = [paths.model, paths.inference_inputs, paths.features, *filter(None, [oracle])]
    with work_folder(job, search, inputs, timed_as=[paths.model_config, out]) as work:
        parts = run_shards(answer, job.tables, split, work, gpu_count())
        answers = {int(position): entry for part in parts for position, entry in part.items()}
        remarks = {"paths": "ORACLE, found from the first reference answer"} if oracle else {}
        write_json(out, result_file(model, search, answers, **remarks))
        report_counts(count_answers(answers))
