"""A model's answers and paths on validation data, with their scores as DVC metrics."""

from dialogcore.files import write_json
from flows import layout
from flows.features import split_videos
from flows.params import load_params
from flows.reporting import report_figures, tell
from flows.reranker import chosen_reranker
from pdc.model_folder import load_model
from pdc.scoring.display import describe_scores, figure
from pdc.scoring.matching import Pair
from pdc.scoring.scores import VALIDATION_PROTOCOL, score_pairs
from pdc.splits import training_data
from pdc.validation import path_accuracy, validate


def run(stage: str, corpus: str) -> None:
    params, tables, model = load_params(), layout.TABLES / corpus, load_model(layout.PDC_MODEL)
    data, network = params.avsd, model.network
    videos = split_videos(data, [data.valid or data.train], network.video_widths)
    share, captions = model.training["held_out_share"], network.config.captions
    _, shards = training_data(tables, data.train, data.valid, share, captions, videos)
    records = validate(model, shards, params.pdc.search, chosen_reranker(params))
    pairs = [Pair(record["answer"], [record["reference"]]) for record in records]
    scores, paths = score_pairs(pairs, VALIDATION_PROTOCOL, meteor=False), path_accuracy(records)
    write_json(layout.VALIDATION_ANSWERS, records)
    write_json(layout.VALIDATION_SCORES, {"turns": len(records), **scores, "paths": paths})
    report_figures("scores", {"turns": len(records), **scores, **paths})
    tell(f"{len(records):,} validation turns, one reference each: {describe_scores(scores)}")
    tell("Paths: " + ", ".join(f"{key.replace('_', ' ')} {figure(x)}" for key, x in paths.items()))
