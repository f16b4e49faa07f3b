"""Both models against their plain twins. It needs only the models' own libraries.

python -m benchmarks.models FOLDER [PRESET], where FOLDER holds the tables `avsd` and `noesis`.
"""

import copy
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.plain_pdc import beam_search
from benchmarks.plain_stm import DenseSTM
from benchmarks.timing import Race, print_races, race, require_equal
from dialogcore.runtime.devices import choose_device, on_gpu
from dialogcore.storage.tables import list_shards, shard_split
from dialogcore.training.loop import quiet_lightning
from pdc import config as pdc_config
from pdc import training as pdc_training
from pdc.data import batching as pdc_batching
from pdc.data import splits
from pdc.data.rows import Row
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel
from stm import config as stm_config
from stm.data import batching as stm_batching
from stm.data.examples import read_corpus
from stm.data.negatives import right_answers, with_negatives
from stm.inference.scores import score_examples
from stm.model.initialisation import new_model
from stm.training import ranking_loss
from turnpath.flows.workspace.presets import PRESETS

_PDC_EPOCHS, _PDC_STEPS, _DECODED = 2, 12, 96
_STM_STEPS, _RANKED, _WORD_WIDTH = 4, 24, 300

_Loss = Callable[[nn.Module, Any], Tensor]


def races(folder: Path, preset: str | None = None) -> Iterator[Race]:
    quiet_lightning()
    changes = PRESETS[preset] if preset else {}
    yield from pdc_races(folder / "avsd", changes)
    yield from stm_races(folder / "noesis", changes)


def pdc_races(tables: Path, changes: dict[tuple[str, str], dict[str, Any]]) -> Iterator[Race]:
    sizes = pdc_config.ModelConfig(**changes.get(("pdc", "model"), {}))
    config = pdc_config.TrainingConfig(**changes.get(("pdc", "training"), {}))
    config = replace(config, epochs=_PDC_EPOCHS, warmup_epochs=0.5)
    split = shard_split(list_shards(tables, "turns")[0])
    training, validation = splits.training_data(
        tables, split, None, config.held_out_share, sizes.captions, {}
    )
    # Trained, because the length of the answers and paths decides the time.
    with TemporaryDirectory() as checkpoints:
        trained = pdc_training.train(training, validation, sizes, config, Path(checkpoints))
    model = SavedModel(trained.network.to(choose_device()), trained.vocabulary, {}, {})
    yield _pdc_training(model, training, config)
    yield _pdc_decoding(model, validation)


def _pdc_training(
    model: SavedModel, shards: list[splits.Shard], config: pdc_config.TrainingConfig
) -> Race:
    rows = pdc_batching.training_rows((d for shard in shards for d in shard), model.rows)
    groups = pdc_batching.group_rows(rows, config.dialogues_per_batch, random.Random(0))
    groups = groups[:_PDC_STEPS]
    by_turn = [
        [alone for row in group for n in row.targets for alone in model.rows(row.dialogue, [n])]
        for group in groups
    ]

    def loss(network: Any, group: list[Row]) -> Tensor:
        batch = pdc_batching.collate(group).to(choose_device())
        sums = pdc_training.loss_sums(network, batch, config)
        return pdc_training.joint_loss(sums, sums)

    job = f"PDC training on {sum(map(len, by_turn)):,} turns"
    return training_race(job, loss, (model.network, by_turn), (model.network, groups))


def _pdc_decoding(model: SavedModel, shards: list[splits.Shard]) -> Race:
    dialogues = [dialogue for shard in shards for dialogue in shard][:_DECODED]
    rng, search = random.Random(0), pdc_config.SearchConfig()
    # As in the test sets, each dialogue is asked one of its turns.
    rows = [row for d in dialogues for row in model.rows(d, [rng.choice(d.target_turns())])]

    def batched() -> list[str]:
        texts = {id(found.row): found.text for found in answer_rows(model, rows, search)}
        return [texts[id(row)] for row in rows]

    return race(
        f"PDC beam-{search.beam_size} decoding of {len(rows)} answers",
        lambda: [model.text(beam_search(model.network, row, search)[0]) for row in rows],
        batched,
        require_equal,
    )


def stm_races(tables: Path, changes: dict[tuple[str, str], dict[str, Any]]) -> Iterator[Race]:
    sizes = stm_config.ModelConfig(**changes.get(("stm", "model"), {}))
    config = stm_config.TrainingConfig(**changes.get(("stm", "training"), {}))
    corpus = read_corpus(tables, shard_split(list_shards(tables, "turns")[0]))
    corpus, rng = corpus.with_chosen_turns(sizes), random.Random(0)
    # Untrained, because its time doesn't depend on its weights.
    torch.manual_seed(0)
    model = new_model(corpus, sizes, lambda words: np.zeros((len(words), _WORD_WIDTH)))
    network, dense = model.network, DenseSTM(sizes, model.network.sizes)
    dense.load_state_dict(network.state_dict())
    for twin in (network, dense):
        twin.to(choose_device()).eval()
    texts = model.read(corpus.texts, Path("unused"))

    ranked = rng.sample(corpus.examples, _RANKED)
    yield race(
        f"STM ranking of {len(ranked[0].options)} candidates for {len(ranked)} contexts",
        lambda: [score_examples(dense, [example], texts)[0] for example in ranked],
        lambda: score_examples(network, ranked, texts),
        partial(torch.testing.assert_close, rtol=1e-2, atol=1e-2 if on_gpu() else 1e-4),
    )

    groups = stm_batching.group_examples(corpus.examples, texts, config.examples_per_batch, rng)
    groups, answers = groups[:_STM_STEPS], right_answers(corpus.examples)
    if config.negatives:
        groups = [with_negatives(group, config.negatives, answers, rng) for group in groups]

    def loss(twin: Any, group: list[Any]) -> Tensor:
        return ranking_loss(twin, stm_batching.collate(group, texts).to(choose_device())).mean()

    job = f"STM training on {sum(map(len, groups))} contexts"
    yield training_race(job, loss, (dense, groups), (network, groups))


def training_race(job: str, loss: _Loss, *sides: tuple[nn.Module, Sequence[Any]]) -> Race:
    """Steps are timed with dropout. Without it, both sides must give each batch the same loss."""
    with torch.no_grad():
        losses = [torch.stack([loss(net.eval(), g) for g in groups]) for net, groups in sides]
    torch.testing.assert_close(*losses, rtol=0.05 if on_gpu() else 1e-4, atol=0)

    def steps(network: nn.Module, groups: Sequence[Any]) -> Callable[[], float]:
        network = copy.deepcopy(network).train()
        adam = torch.optim.Adam(network.parameters(), 1e-5, fused=True)

        def run() -> float:
            for group in groups:
                adam.zero_grad()
                last = loss(network, group)
                last.backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                adam.step()
            # Reading it waits for a GPU to finish.
            return last.item()

        return run

    plain, turnpath = (steps(*side) for side in sides)
    return race(job, plain, turnpath)


if __name__ == "__main__":
    print_races(races(Path(sys.argv[1]), *sys.argv[2:]))
