"""python -m benchmarks.learned_paths TABLES TRAIN TEST...: predicted paths against evidence.

TABLES is what `turnpath graphs` made of LoCoMo's or BEAM's files. TRAIN and TEST are its splits.
A small PDC trains on the true paths of TRAIN, less one held-out third, and never sees the evidence.
"""

import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dialogcore.reports.bootstrap import group_sums, over_seeds
from dialogcore.reports.markdown import markdown_table
from dialogcore.storage.tables import read_table
from pdc.config import ModelConfig, SearchConfig, TrainingConfig
from pdc.data.dialogues import answering_tables, gather_dialogues, training_tables
from pdc.data.splits import training_data
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel
from pdc.training import train
from turnpath import Conversation

MODEL = ModelConfig(
    captions="none",
    min_word_count=10,
    width=32,
    decoder_layers=1,
    turn_vectors="words",
    retrieval=True,
)
SEEDS, EPOCHS = 3, 2
Key = tuple[str, int]


def trained(tables: Path, split: str, seed: int) -> SavedModel:
    shards = training_data(tables, split, None, 1 / 3, "none", {}, training_tables(MODEL))
    with tempfile.TemporaryDirectory() as folder:
        config = TrainingConfig(epochs=EPOCHS, seed=seed)
        return train(*shards, MODEL, config, Path(folder)).as_saved({}, {})


def predicted_paths(
    tables: Path, split: str, asked: dict[Key, dict[str, Any]], models: list[SavedModel]
) -> dict[tuple[str, int], dict[Key, list[int]]]:
    """Give each question's earlier turns, by system and seed."""
    found: dict[tuple[str, int], dict[Key, list[int]]] = defaultdict(dict)
    read = {name: read_table(tables, name, split) for name in answering_tables(MODEL)}
    for dialogue in gather_dialogues(read, "none"):
        name = dialogue.dialogue_id
        numbers = [turn for own, turn in asked if own == name]
        for seed, model in enumerate(models):
            for one in answer_rows(model, model.rows(dialogue, numbers), SearchConfig(1, 1)):
                found["the generator", seed][name, one.path[0]] = one.path[1:]
        chat = Conversation.load(tables, name, split)
        for turn in numbers:
            path = chat.path(asked[name, turn]["question"])
            found["`Conversation.path`", 0][name, turn] = [step.turn for step in path]
            found["the most relevant turn", 0][name, turn] = dialogue.turns[turn - 1].relevant[:1]
    return found


def path_f1(path: Iterable[int], evidence: Iterable[int]) -> float:
    path, evidence = set(path), set(evidence)
    return 2 * len(path & evidence) / (len(path) + len(evidence))


def scored(tables: Path, split: str, models: list[SavedModel]) -> Iterator[list[str]]:
    """Yield a row for each system. Intervals resample the first evidence's session, or turn."""
    rows = {
        (r["dialogue_id"], r["turn"]): r for r in read_table(tables, "turns", split).to_pylist()
    }
    evidence = {key: json.loads(row["evidence_turns"] or "[]") for key, row in rows.items()}
    # LoCoMo's category 5 asks about what was never said.
    asked = {k: row for k, row in rows.items() if evidence[k] and row.get("category") != "5"}
    firsts = ((name, evidence[name, turn][0]) for name, turn in asked)
    groups = [(first[0], rows[first].get("session") or first[1]) for first in firsts]
    sums = defaultdict(list)
    for (system, _), paths in predicted_paths(tables, split, asked, models).items():
        scores = [[path_f1(paths[key], evidence[key]), len(paths[key])] for key in asked]
        sums[system].append(group_sums(scores, groups))
    for system, own in sums.items():
        figures = over_seeds(["F1", "turns"], np.array(own))
        gaps = over_seeds(["F1", "turns"], np.array(sums["the generator"]), np.array(own))
        yield [
            f"{split}, {len(asked)} questions",
            system,
            "{:.3f} ({:.3f} to {:.3f})".format(
                figures["scores"]["F1"], *figures["intervals"]["F1"]
            ),
            "{:+.3f} ({:+.3f} to {:+.3f})".format(gaps["gaps"]["F1"], *gaps["gap_intervals"]["F1"])
            * (system != "the generator"),
            f"{figures['scores']['turns']:.2f}",
        ]


def main(tables: Path, training: str, *tests: str) -> None:
    models = [trained(tables, training, seed) for seed in range(SEEDS)]
    rows = [row for split in tests for row in scored(tables, split, models)]
    print(markdown_table([["split", "path", "F1", "the generator's lead", "turns"], *rows]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
