"""Training an STM model in a stage, with its figures as DVC metrics and plots."""

import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from dialogcore.storage.files import write_json
from dialogcore.text.vectors import find_vectors
from stm.config import ModelConfig, TrainingConfig
from stm.data.examples import Corpus
from stm.model.folder import save_models
from stm.training import train
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, report_progress, tell
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.stages.shared.curves import epoch_logger

_PRINTED = {"train_loss": "training loss", "valid_R@1": "validation R@1", "valid_MRR": "MRR"}


def train_and_save(
    job: Job,
    corpora: tuple[Corpus, Corpus],
    digest: Path,
    record: Mapping[str, Any],
    model: ModelConfig,
    config: TrainingConfig,
    out: Path,
    metrics: Path,
) -> None:
    """Train on the first corpus, and validate on the second. The file `digest` stands for both.

    `record` has settings that shaped the examples, for the model to keep.
    """
    data, (train_count, valid_count) = job.corpus, (len(part.examples) for part in corpora)
    trained_on = f"{train_count:,} examples of split {data.train}"
    chosen_on = f"of split {data.valid}" if data.valid else "held out from it"
    tell(
        f"Training {model.name} on {trained_on}. The best epoch is chosen on {valid_count:,} "
        f"{chosen_on}."
    )
    report_figures("counts", {"training_examples": train_count, "validation_examples": valid_count})
    record = {"trained_on": trained_on, "vectors": job.params.stm.vectors, **record}
    vectors = partial(find_vectors, job.params.stm.vectors, "stm.vectors")
    with (
        work_folder(job, (record, data.valid, model, config), [digest]) as work,
        epoch_logger(metrics, _PRINTED) as on_epoch,
    ):
        if any(work.rglob("*.ckpt")):
            tell("Resuming from the last checkpoint.")
        in_terminal = sys.stdout.isatty()
        trained = train(
            *corpora, model, config, vectors, work, on_epoch, in_terminal, report_progress
        )
        trained.training |= record
        save_models([trained], out)
        write_json(metrics / "metrics.json", trained.training["best"])
        report_figures("best epoch", trained.training["best"])
    if trained.rescorer:
        figures = trained.training["rescoring"]
        report_figures("rescoring", figures)
        tell(
            f"The language model gets a weight of {trained.rescorer.weight:.3g}. On the "
            f"{figures['examples']:,} validation examples that chose it, R@1 goes from "
            f"{figures['R@1_before']:.3f} to {figures['R@1']:.3f}."
        )
    tell(f"{trained.training['texts_cut']:,} texts were cut to stm.model.max_words.")
