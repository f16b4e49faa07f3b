"""A model's answers and paths on validation data, with their scores as DVC metrics."""

from dialogcore.storage.files import write_json
from pdc.data.dialogues import answering_tables
from pdc.evaluation.display import describe_scores, figure
from pdc.evaluation.matching import Pair
from pdc.evaluation.scores import VALIDATION_PROTOCOL, score_pairs
from pdc.evaluation.validation import path_accuracy, validate
from pdc.inference.answering import AT_LIMIT
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, tell
from turnpath.flows.stages.pdc.answer_shard import model_loader
from turnpath.flows.stages.pdc.inputs import split_videos, training_shards


def run(job: Job) -> None:
    model = model_loader(job)()
    config, split = model.network.config, job.corpus.valid or job.corpus.train
    videos = split_videos(job, [split], model.network.video_widths)
    _, shards = training_shards(job, config.captions, videos, (*answering_tables(config), "paths"))
    records = validate(model, shards, job.params.pdc.search)
    pairs = [Pair(record["answer"], [record["reference"]]) for record in records]
    scores, paths = score_pairs(pairs, VALIDATION_PROTOCOL, meteor=False), path_accuracy(records)
    write_json(job.pdc.validation_result, records)
    write_json(job.pdc.validation_scores, {"turns": len(records), **scores, "paths": paths})
    report_figures("scores", {"turns": len(records), **scores, **paths})
    tell(f"{len(records):,} validation turns, one reference each: {describe_scores(scores)}")
    if stopped := sum(record[AT_LIMIT] for record in records):
        tell(f"{stopped:,} answers were stopped at their limit. pdc.search.max_words raises it.")
    tell("Paths: " + ", ".join(f"{key.replace('_', ' ')} {figure(x)}" for key, x in paths.items()))
