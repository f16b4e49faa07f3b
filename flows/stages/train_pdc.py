"""Tables -> a trained PDC model, with its losses as DVC metrics and plots."""

import sys
from dataclasses import asdict

from dialogcore.storage.files import write_json
from dialogcore.storage.tables import graph_record
from pdc.data.dialogues import TRAINING_TABLES
from pdc.data.splits import training_data
from pdc.model.folder import save_model
from pdc.training import train
from turnpath.flows.runtime.reporting import report_figures, tell
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.stages.shared.curves import epoch_logger
from turnpath.flows.stages.shared.features import split_videos
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params

_OFFICIAL_SPLITS = {"train": "the training file", "valid": "the validation file"}
_TOLD = {"train_loss": "training loss", "valid_loss": "validation loss"}


def run(stage: str, corpus: str) -> None:
    params, tables = load_params(), layout.TABLES / corpus
    data, model, config = params.avsd, params.pdc.model, params.pdc.training
    # The test splits too, so that a fault in their features doesn't wait for training to end.
    videos = split_videos(data, filter(None, [data.train, data.valid, *data.tests]))
    training, validation = training_data(
        tables, data.train, data.valid, config.held_out_share, model.captions, videos
    )
    learned, judged = (sum(map(len, shards)) for shards in (training, validation))
    source = _OFFICIAL_SPLITS.get(data.train, f"split {data.train}")
    trained_on = f"{learned:,} dialogues of {source}"
    chosen_on = f"of split {data.valid}" if data.valid else "held out from it"
    tell(f"Training on {trained_on}. The best epoch is chosen on {judged:,} {chosen_on}.")
    report_figures("counts", {"training_dialogues": learned, "validation_dialogues": judged})

    settings = (data.train, data.valid, model, config)
    inputs = [layout.FEATURES, *(tables / table for table in TRAINING_TABLES)]
    with (
        work_folder(stage, params, settings, inputs) as work,
        epoch_logger(layout.METRICS / "pdc", _TOLD, config.epochs) as on_epoch,
    ):
        if any(work.iterdir()):
            tell("Resuming from the last checkpoint.")
        trained = train(training, validation, model, config, work, on_epoch, sys.stdout.isatty())
        if trained.turns_cut:
            tell(f"{trained.turns_cut:,} turns had a longer history than GPT-2 reads.")
        graph = graph_record(tables)
        record = asdict(config) | {"trained_on": trained_on, "best": trained.best}
        saved = trained.as_saved(graph, record)
        save_model(saved, layout.PDC_MODEL)
        write_json(layout.METRICS / "pdc" / "metrics.json", trained.best)
        report_figures("best epoch", trained.best)
