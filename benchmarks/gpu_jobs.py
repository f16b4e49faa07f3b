"""Each model that a preset trains, as a job on made-up inputs."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.gpu_inputs import Inputs
from dialogcore.runtime.devices import choose_device
from dialogcore.training.loop import Epoch, OnStep
from pdc import config as pdc_config
from pdc import training as pdc_training
from pdc.data.batching import collate, training_rows
from pdc.data.splits import Shard, training_data
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel
from stm import config as stm_config
from stm import training as stm_training
from stm.data import batching as stm_batching
from stm.inference.scores import score_examples
from stm.model.folder import Model
from turnpath.flows.workspace.presets import PRESETS

OnEpoch = Callable[[Epoch], None]
_COMPARED = 8


@dataclass(frozen=True)
class PdcJob:
    name: str
    inputs: Inputs
    model: pdc_config.ModelConfig
    training: pdc_config.TrainingConfig
    counts: tuple[int, int]
    """How many dialogues there are to train on, and to validate on."""

    unit, figure = "dialogues", "valid_answer_loss"

    @property
    def batch_size(self) -> int:
        return self.training.dialogues_per_batch

    def data(self, work: Path) -> tuple[list[Shard], list[Shard]]:
        ids = []
        for split, count in zip(("train", "valid"), self.counts, strict=True):
            self.inputs.write_dialogues(work / "tables", split, count)
            ids += [f"{split}{number}" for number in range(count)]
        videos = self.inputs.videos(ids)
        return training_data(work / "tables", "train", "valid", 0, self.model.captions, videos)

    def train(self, data: Any, work: Path, on_epoch: OnEpoch, on_step: OnStep) -> SavedModel:
        settings = self.model, self.training
        trained = pdc_training.train(*data, *settings, work, on_epoch, on_step=on_step)
        return trained.as_saved({}, {})

    def baseline(self, data: Any) -> float:
        """Give the validation loss of the training answers' word frequencies."""
        trained, asked = (
            [word for shard in part for d in shard for t in d.turns for word in [*t.answer, ""]]
            for part in data
        )
        counts = Counter([*trained, *set(asked)])
        return -float(np.mean([math.log(counts[word] / counts.total()) for word in asked]))

    def has_learned(self, figure: float, baseline: float) -> bool:
        return figure < baseline

    @torch.no_grad()
    def outputs(self, model: SavedModel, data: Any) -> tuple[float, np.ndarray]:
        """Give the training loss of a batch without dropout, and its best beams' scores."""
        dialogues, device = list(data[1][0])[:_COMPARED], choose_device()
        batch = collate(training_rows(dialogues, model.rows)).to(device)
        sums = pdc_training.loss_sums(model.network.to(device), batch, self.training)
        rows = [row for dialogue in dialogues for row in model.rows(dialogue, [5])]
        answers = answer_rows(model, rows, pdc_config.SearchConfig())
        scores = np.array([max(answer.beams.values()) for answer in answers])
        return pdc_training.joint_loss(sums, sums).item(), scores


@dataclass(frozen=True)
class StmJob:
    name: str
    inputs: Inputs
    model: stm_config.ModelConfig
    training: stm_config.TrainingConfig
    counts: tuple[int, int]
    """How many examples there are to train on, and to validate on."""

    unit, figure = "contexts", "valid_MRR"

    @property
    def batch_size(self) -> int:
        return self.training.examples_per_batch

    def data(self, work: Path) -> Any:
        return list(map(self.inputs.conversations, ("train", "valid"), self.counts))

    def train(self, data: Any, work: Path, on_epoch: OnEpoch, on_step: OnStep) -> Model:
        def no_vectors(words: Any) -> np.ndarray:
            return np.zeros((len(words), 32 if self.inputs.is_small else 300), np.float32)

        settings = self.model, self.training, no_vectors
        return stm_training.train(*data, *settings, work, on_epoch, on_step=on_step)

    def baseline(self, data: Any) -> float:
        """Give the MRR of a random order."""
        return float(np.mean(1 / np.arange(1, len(data[1].examples[0].options) + 1)))

    def has_learned(self, figure: float, baseline: float) -> bool:
        return figure > baseline + 0.15

    @torch.no_grad()
    def outputs(self, model: Model, data: Any) -> tuple[float, np.ndarray]:
        """Give the loss of a batch without dropout, and its candidates' scores."""
        corpus = data[1].part(data[1].examples[:_COMPARED]).with_chosen_turns(self.model)
        network, texts = model.network.to(choose_device()), model.read(corpus.texts, Path())
        batch = stm_batching.collate(corpus.examples, texts).to(choose_device())
        scores = score_examples(network, corpus.examples, texts)
        if rescorer := model.rescorer:
            # Rounding may change which candidates are the best, so these are the first.
            first = [rescorer.shortlist(e, 0 * e.options, corpus.texts) for e in corpus.examples]
            scores += rescorer.mutual_information(first, corpus.texts)
        return stm_training.ranking_loss(network, batch).mean().item(), np.concatenate(scores)


Job = PdcJob | StmJob


def jobs(inputs: Inputs) -> list[Job]:
    """Give a short job for each. `sample` trains the `cpu` preset's models, with learned paths."""
    smollm2, gpt2, mpnet = (str(inputs.folder / name) for name in ("smollm2", "gpt2", "mpnet"))
    return [
        _pdc("PDC, `paper`", inputs, "paper"),
        _pdc("PDC, `paper` with GPT-2", inputs, "paper", decoder="pretrained", pretrained=gpt2),
        _pdc("PDC, `cpu` with learned paths", inputs, "cpu", paths="learned"),
        _pdc("PDC, `cpu-best`", inputs, "cpu-best", pretrained=smollm2),
        _stm("STM, `paper`", inputs, "paper"),
        _stm("STM, `cpu`", inputs, "cpu"),
        _stm("STM, `cpu-best`", inputs, "cpu-best", pretrained=mpnet, language_model=smollm2),
    ]


def _pdc(name: str, inputs: Inputs, preset: str, **changes: Any) -> PdcJob:
    model = pdc_config.ModelConfig(**PRESETS[preset].get(("pdc", "model"), {}) | changes)
    training = pdc_config.TrainingConfig(**PRESETS[preset].get(("pdc", "training"), {}))
    training = replace(training, epochs=2, warmup_epochs=0.2)
    if not inputs.is_small:
        return PdcJob(name, inputs, model, training, (64 * training.dialogues_per_batch, 32))
    model = replace(model, width=16, heads=2, decoder_layers=1, min_word_count=1, dropout=0.1)
    rates = {"learning_rate": 0.02, "pretrained_learning_rate": 0.02}
    frozen = {"frozen_layers": min(training.frozen_layers, 1), "freeze_embeddings": False}
    training = replace(training, dialogues_per_batch=2, **frozen, **rates)
    return PdcJob(name, inputs, model, training, (32, 4))


def _stm(name: str, inputs: Inputs, preset: str, **changes: Any) -> StmJob:
    model = stm_config.ModelConfig(**PRESETS[preset].get(("stm", "model"), {}) | changes)
    training = stm_config.TrainingConfig(**PRESETS[preset].get(("stm", "training"), {}))
    training = replace(training, epochs=2, language_model_steps=8)
    if not inputs.is_small:
        return StmJob(name, inputs, model, training, (40 * training.examples_per_batch, 128))
    model = replace(model, hidden=8, layers=1, max_turns=3, rescored_candidates=2)
    training = replace(training, examples_per_batch=8, frozen_layers=0, learning_rate=0.005)
    return StmJob(name, inputs, model, training, (96, 32))
