"""python -m benchmarks.learned_paths TABLES SPLIT MODEL...: predicted paths against evidence.

TABLES is what `turnpath graphs` made of LoCoMo's or BEAM's files. Each MODEL is one seed of a PDC
that retrieves along learned paths, and may have trained on another corpus.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dialogcore.reports.bootstrap import group_sums, over_seeds
from dialogcore.reports.markdown import markdown_table
from dialogcore.storage.tables import read_table
from pdc.config import SearchConfig
from pdc.data.dialogues import answering_tables, gather_dialogues
from pdc.evaluation.overlap import f1
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel, load_model
from turnpath import Conversation

Key = tuple[str, int]


def predicted_paths(
    tables: Path, split: str, asked: dict[Key, dict[str, Any]], models: list[SavedModel]
) -> dict[tuple[str, int], dict[Key, list[int]]]:
    """Give each question's earlier turns, by system and seed."""
    found: dict[tuple[str, int], dict[Key, list[int]]] = defaultdict(dict)
    config = models[0].network.config
    read = {name: read_table(tables, name, split) for name in answering_tables(config)}
    for dialogue in gather_dialogues(read, config.captions):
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
        scores = [[f1(paths[key], evidence[key]), len(paths[key])] for key in asked]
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


def main(tables: Path, split: str, *folders: str) -> None:
    rows = scored(tables, split, [load_model(Path(folder)) for folder in folders])
    print(markdown_table([["split", "path", "F1", "the generator's lead", "turns"], *rows]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
