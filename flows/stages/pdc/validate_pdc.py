"""A model's answers and paths on validation data, with their scores as DVC metrics."""

from dialogcore.storage.files import write_json
from pdc.data.splits import training_data
from pdc.evaluation.display import describe_scores, figure
from pdc.evaluation.matching import Pair
from pdc.evaluation.scores import VALIDATION_PROTOCOL, score_pairs
from pdc.evaluation.validation import path_accuracy, validate
from pdc.model.folder import load_model
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, tell
from turnpath.flows.stages.pdc.feature_listings import split_videos
from turnpath.flows.stages.pdc.reranker import chosen_reranker


def run(job: Job) -> None:
    data, tables, model = job.corpus, job.tables, load_model(job.pdc.model)
    network = model.network
    videos = split_videos(job, [data.valid or data.train], network.video_widths)
    share, config = model.training["held_out_share"], network.config
    _, shards = training_data(
        tables,
        data.train,
        data.valid,
        share,
        config.captions,
        videos,
        config.reads_relevance,
        data.about_videos,
    )
    records = validate(model, shards, job.params.pdc.search, chosen_reranker(job))
    pairs = [Pair(record["answer"], [record["reference"]]) for record in records]
    scores, paths = score_pairs(pairs, VALIDATION_PROTOCOL, meteor=False), path_accuracy(records)
    write_json(job.pdc.validation_result, records)
    write_json(job.pdc.validation_scores, {"turns": len(records), **scores, "paths": paths})
    report_figures("scores", {"turns": len(records), **scores, **paths})
    tell(f"{len(records):,} validation turns, one reference each: {describe_scores(scores)}")
    tell("Paths: " + ", ".join(f"{key.replace('_', ' ')} {figure(x)}" for key, x in paths.items()))
