"""Tables -> a trained STM or comparison model, with its figures as DVC metrics and plots."""

import sys
from functools import partial
from pathlib import Path

from dialogcore.files import write_json
from dialogcore.tables import graph_record
from dialogcore.vectors import find_vectors
from flows import layout
from flows.curves import epoch_logger
from flows.params import Params, load_params
from flows.reporting import report_figures, tell
from flows.resume import work_folder
from stm.config import ModelConfig, TrainingConfig
from stm.examples import TRAINING_TABLES, training_data
from stm.model_folder import save_models
from stm.training import train

_TOLD = {"train_loss": "training loss", "valid_R@1": "validation R@1", "valid_MRR": "MRR"}


def run(stage: str, corpus: str) -> None:
    params = load_params()
    model, config = params.stm.model, params.stm.training
    train_model(params, model, config, corpus, layout.STM_MODEL, layout.METRICS / "stm")


def train_model(
    params: Params,
    model: ModelConfig,
    config: TrainingConfig,
    corpus: str,
    out: Path,
    metrics: Path,
) -> None:
    data, tables = params.noesis, layout.TABLES / corpus
    graphs = layout.CONVERSATIONS if model.linked_turns else None
    share = config.held_out_share
    training, validation = training_data(tables, data.train, data.valid, share, graphs)
    trained_on = f"{len(training.examples):,} examples of split {data.train}"
    chosen_on = f"of split {data.valid}" if data.valid else "held out from it"
    tell(
        f"Training {model.name} on {trained_on}. The best epoch is chosen on "
        f"{len(validation.examples):,} {chosen_on}."
    )
    sizes = {"training_examples": training.examples, "validation_examples": validation.examples}
    report_figures("counts", {name: len(examples) for name, examples in sizes.items()})
    vectors = partial(find_vectors, params.stm.vectors, "stm.vectors")
    settings = (data.train, data.valid, params.stm.vectors, model, config)
    inputs = [layout.CONVERSATIONS, *(tables / table for table in TRAINING_TABLES)]
    with (
        work_folder("train-stm", params, settings, inputs) as work,
        epoch_logger(metrics, _TOLD, config.epochs) as on_epoch,
    ):
        if any(work.rglob("*.ckpt")):
            tell("Resuming from the last checkpoint.")
        trained = train(
            training, validation, model, config, vectors, work, on_epoch, sys.stdout.isatty()
        )
        trained.training |= {"trained_on": trained_on, "vectors": params.stm.vectors}
        trained.training |= {"graph": graph_record(graphs)} if graphs else {}
        save_models([trained], out)
        write_json(metrics / "metrics.json", trained.training["best"])
        report_figures("best epoch", trained.training["best"])
    tell(f"{trained.training['texts_cut']:,} texts were cut to stm.model.max_words.")
