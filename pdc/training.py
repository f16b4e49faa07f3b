"""Joint training of the path generator and the decoder, as in the paper's Appendix A."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dialogcore.runtime.devices import mixed_precision
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.text.spelling import usual_spellings
from dialogcore.text.vocabulary import Vocabulary
from dialogcore.training.batches import Batches
from dialogcore.training.loop import Epoch, EpochTraining, OnStep
from dialogcore.training.schedule import warmup_schedule
from pdc.config import MAX_ANSWER_TOKENS, ModelConfig, TrainingConfig
from pdc.data.batching import collate_by_length
from pdc.data.row_stream import RowStream, Shards
from pdc.data.rows import Row, with_sampled_paths
from pdc.model.fine_tuning import from_trained
from pdc.model.folder import SavedModel
from pdc.model.inputs import Batch
from pdc.model.network import MIN_ANSWER_LIMIT, PDC

_VIDEOS_FOR_THE_MEAN = 200


@dataclass
class Trained:
    network: PDC
    """With the weights of the best epoch."""
    vocabulary: Vocabulary
    best: Epoch
    turns_cut: int
    """How many training turns had a longer history than the model reads."""
    texts_cut: int
    """How many training texts were cut to `max_words`."""

    def as_saved(self, graph: dict[str, Any], training: dict[str, Any]) -> SavedModel:
        """Give the model to save, with its tables' settings and a record of its training."""
        return SavedModel(self.network, self.vocabulary, graph, training)


@explaining_out_of_memory("training", "pdc.training.dialogues_per_batch")
def train(
    training: Shards,
    validation: Shards,
    model: ModelConfig,
    config: TrainingConfig,
    checkpoints: Path,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    progress_bar: bool = False,
    on_step: OnStep | None = None,
) -> Trained:
    """Train a model and give its best epoch. A checkpoint in `checkpoints` is resumed."""
    texts_cut = 0

    def texts() -> Iterator[list[str]]:
        nonlocal texts_cut
        for dialogue in chain.from_iterable(training):
            for text in dialogue.texts():
                texts_cut += len(text) > (model.max_words or len(text))
                yield text[: model.max_words]

    vocabulary = Vocabulary.count(texts(), model.min_word_count)
    if model.keeps_text and model.decoder != "pretrained":
        turns = (turn for dialogue in chain.from_iterable(training) for turn in dialogue.turns)
        said = (text for turn in turns for text in (turn.question_text, turn.answer_text))
        vocabulary.spellings = usual_spellings(said, vocabulary.words)
    torch.manual_seed(config.seed)
    video = next(iter(training[0])).video
    video_widths = {stream: frames.shape[1] for stream, frames in video.items()}
    if config.start_from:
        network, vocabulary = from_trained(Path(config.start_from), model, vocabulary, video_widths)
    else:
        network = PDC(model, vocabulary, video_widths)
        first = islice(chain.from_iterable(training), _VIDEOS_FOR_THE_MEAN if video else 0)
        network.encoder.centre_features(dialogue.video for dialogue in first)
    network.decoder.freeze(config.frozen_layers, config.freeze_embeddings)
    rows, held_out = (RowStream(part, network.rows) for part in (training, validation))
    network.answer_limit = answer_limit(rows.answer_lengths)
    module = _JointTraining(network, config, rows, held_out, on_epoch)
    best = module.fit(config.epochs, checkpoints, progress_bar, on_step)
    return Trained(network, vocabulary, best, rows.turns_cut, texts_cut)


def answer_limit(lengths: Counter[int]) -> int:
    """Give a limit on an answer's tokens that is well above nearly all of these lengths."""
    usual = np.quantile(list(lengths), 0.99, weights=list(lengths.values()), method="inverted_cdf")
    return int(np.clip(1.25 * usual, MIN_ANSWER_LIMIT, MAX_ANSWER_TOKENS))


def loss_sums(network: PDC, batch: Batch, config: TrainingConfig) -> Tensor:
    with mixed_precision(batch.targets.device):
        true_paths = config.decoder_path == "ground_truth"
        return network(
            batch, true_paths, config.label_smoothing, config.generate_with_dropout
        ).sums()


def joint_loss(own: Tensor, whole: Tensor, question_weight: float = 1) -> Tensor:
    """Divide each loss of this replica by its count in the whole batch, and add them up."""
    answer, path, question = own[0::2] / whole[1::2].clamp(min=1)
    return answer + path + question_weight * question


class _JointTraining(EpochTraining):
    network: PDC
    section = "pdc.training"

    def __init__(
        self,
        network: PDC,
        config: TrainingConfig,
        training: RowStream,
        validation: RowStream,
        on_epoch: Callable[[Epoch], None],
    ) -> None:
        super().__init__(network, config.seed, on_epoch, config.ema_decay)
        self.config = config
        self.training_rows, self.validation_rows = training, validation

    def best_epoch(self) -> Epoch:
        return min(self.epochs, key=lambda epoch: epoch["valid_loss"])

    def train_dataloader(self) -> Batches:
        rows, size = self.training_rows, self.config.dialogues_per_batch

        def groups() -> Iterator[list[Row]]:
            rng = self.epoch_rng()
            for group in rows.groups(size, rng):
                yield [with_sampled_paths(row, rng) for row in group]

        return self.epoch_batches(groups, rows.batch_count(size), collate_by_length)

    def val_dataloader(self) -> Batches:
        rows, size = self.validation_rows, self.config.dialogues_per_batch
        return Batches(partial(rows.groups, size, None), rows.batch_count(size), collate_by_length)

    def training_step(self, share: tuple[list[Batch], int]) -> Tensor:
        batches, weight = share
        sums = [loss_sums(self.network, batch, self.config) for batch in batches]
        own = torch.stack(sums).sum(0) * weight
        loss = joint_loss(own, self.record("train", own), self.config.question_loss_weight)
        # DDP takes the mean of the replicas' gradients, where their sum is wanted.
        return loss * self.trainer.world_size

    def validation_step(self, share: tuple[list[Batch], int]) -> None:
        batches, weight = share
        sums = [self.evaluated(batch, true_paths=False).sums() for batch in batches]
        self.record("valid", torch.stack(sums).sum(0) * weight)

    def on_train_epoch_end(self) -> None:
        """Record mean losses: per word for texts, per step for paths, and over both together."""
        epoch: Epoch = {}
        for phase in ("train", "valid"):
            answer, words, path, steps, question, question_words = self.totals.pop(phase).tolist()
            parts = {
                "answer": (answer, words),
                "path": (path, steps),
                "question": (question, question_words),
            }
            epoch |= {f"{phase}_{name}_loss": total / n for name, (total, n) in parts.items() if n}
            # In a plain sum, the few steps would decide the best epoch while answers improve.
            epoch[f"{phase}_loss"] = (answer + path) / (words + steps)
        self.end_epoch(epoch)

    def configure_optimizers(self) -> Any:
        per_epoch = self.training_rows.batch_count(self.config.dialogues_per_batch)
        new, pretrained = self.network.parameter_groups()
        groups: list[dict[str, Any]] = [
            {"params": new, "lr": self.config.learning_rate},
            {"params": pretrained, "lr": self.config.pretrained_learning_rate},
        ]
        adam = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
        return warmup_schedule(
            adam, self.total_steps(per_epoch), self.config.warmup_epochs * per_epoch
        )
