"""python -m benchmarks.path_checks MODEL TABLES SPLIT: two checks of a trained path generator.

MODEL needs `paths: learned`. The checks run on the dialogues of SPLIT that its training held out.
"""

import random
import sys
from copy import deepcopy
from pathlib import Path

import torch
from torch.nn.functional import cosine_similarity

from pdc.data.batching import collate, training_rows
from pdc.data.dialogues import Dialogue
from pdc.data.splits import training_data
from pdc.model.folder import SavedModel, load_model


def with_words_moved(dialogues: list[Dialogue]) -> list[Dialogue]:
    """Give each turn the words of another dialogue's turn, so that only its number is kept."""
    moved, rng = deepcopy(dialogues), random.Random(0)
    texts = [(turn.question, turn.answer) for dialogue in dialogues for turn in dialogue.turns]
    for turn in (turn for dialogue in moved for turn in dialogue.turns):
        turn.question, turn.answer = rng.choice(texts)
    return moved


def turn_vectors(model: SavedModel, dialogues: list[Dialogue]) -> torch.Tensor:
    rows = [row for d in dialogues for row in model.rows(d, [len(d.turns)])]
    past = model.network.encode(collate(rows)).past
    return torch.cat([own[1 : row.targets[0]] for own, row in zip(past, rows, strict=True)])


def exact_match(model: SavedModel, dialogues: list[Dialogue], dropout: bool) -> float:
    rows, network = training_rows(dialogues, model.rows), model.network
    batch = collate(rows)
    assert network.path_generator
    network.path_generator.train(dropout)
    paths = network.choose_paths(batch, network.encode(batch)).tolist()
    network.eval()
    matches = [
        list(filter(None, path)) in row.turns[target - 1].paths
        for row, own in zip(rows, paths, strict=True)
        for target, path in zip(row.targets, own, strict=False)
    ]
    return sum(matches) / len(matches)


@torch.no_grad()
def main(folder: Path, tables: Path, split: str) -> None:
    torch.manual_seed(0)
    model = load_model(folder)
    share, captions = model.training["held_out_share"], model.network.config.captions
    _, shards = training_data(tables, split, None, share, captions, {})
    dialogues = [dialogue for shard in shards for dialogue in shard]
    vectors = (turn_vectors(model, own) for own in (dialogues, with_words_moved(dialogues)))
    cosine = cosine_similarity(*vectors).mean()
    print(f"A turn's vector, with another turn's words: cosine {cosine:.2f}")
    for name, dropout in {"without": False, "with": True}.items():
        print(f"Exact paths {name} dropout: {exact_match(model, dialogues, dropout):.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
