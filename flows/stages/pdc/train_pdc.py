"""Tables -> a trained PDC model, with its losses as DVC metrics and plots."""

import sys
from dataclasses import asdict

from dialogcore.reports.counts import counts_in_line
from dialogcore.storage.files import write_json
from dialogcore.storage.tables import graph_record, list_shards, read_settings, shard_path
from pdc.data.dialogues import training_tables
from pdc.model.folder import save_model
from pdc.training import train
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, report_progress, tell
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.stages.pdc.inputs import (
    feature_settings,
    split_videos,
    stored_targets,
    training_shards,
)
from turnpath.flows.stages.shared.curves import epoch_logger

_FILE_NAMES = {"train": "the training file", "valid": "the validation file"}
_PRINTED = {"train_loss": "training loss", "valid_loss": "validation loss"}


def run(job: Job) -> None:
    data, paths, tables = job.corpus, job.pdc, job.tables
    model, config = job.params.pdc_model(job.corpus_name), job.params.pdc.training
    videos, names = split_videos(job, data.training_splits), training_tables(model)
    training, validation = training_shards(job, model.captions, videos, names)
    train_count, valid_count = (sum(map(len, shards)) for shards in (training, validation))
    own_file = list(data.files.values()).count(data.files[data.train]) == 1
    source = (own_file and _FILE_NAMES.get(data.train)) or f"split {data.train}"
    trained_on = f"{train_count:,} dialogues of {source}"
    chosen_on = f"of split {data.valid}" if data.valid else "held out from it"
    tell(f"Training on {trained_on}. The best epoch is chosen on {valid_count:,} {chosen_on}.")
    report_figures(
        "counts", {"training_dialogues": train_count, "validation_dialogues": valid_count}
    )
    for split, own in stored_targets(paths.text_digest).items():
        if own.left_out:
            tell(f"Not targets in split {split}: {counts_in_line(own.left_out)}.")

    settings = (data.train, data.valid, model, config)
    inputs = [paths.text_digest, paths.training_digest]
    with (
        work_folder(job, settings, inputs, timed_as=[paths.model_config]) as work,
        epoch_logger(paths.training_metrics, _PRINTED) as on_epoch,
    ):
        if any(work.iterdir()):
            tell("Resuming from the last checkpoint.")
        bar = sys.stdout.isatty()
        trained = train(training, validation, model, config, work, on_epoch, bar, report_progress)
        if trained.turns_cut:
            tell(f"{trained.turns_cut:,} turns had a longer history than the model reads.")
        if trained.texts_cut:
            tell(f"{trained.texts_cut:,} texts were cut to pdc.model.max_words.")
        graph = graph_record(tables) if model.reads_graph else {}
        if model.reads_relevance:
            shard = list_shards(tables, "relevance")[0]
            graph |= read_settings(shard_path(tables, "relevance", shard))
        record = asdict(config) | {"trained_on": trained_on, "best": trained.best}
        saved = trained.as_saved(graph, record)
        saved.feature_settings = feature_settings(job)
        save_model(saved, paths.model)
        write_json(paths.training_metrics / "metrics.json", trained.best)
        report_figures("best epoch", trained.best)
