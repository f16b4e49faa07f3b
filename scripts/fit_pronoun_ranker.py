"""Fit the ranker's weights, and print its cross-validated figures. See docs/pronouns.md."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import typer
from tabulate import tabulate

from pdc.coreference.likeness import Likeness, load_likeness
from pdc.coreference.network import WEIGHTS_FILE, Network
from pdc.coreference.resolution import Resolution
from pdc.coreference.salience import SalienceDiscourse
from pdc.evaluation.coreference.labels import (
    LabelledDialogue,
    read_avsd_labels,
    read_marked,
    read_vispro,
)
from pdc.evaluation.coreference.training import Recipe, Recorder, TrainingSet
from pdc.evaluation.coreference.vispro import count_right
from pdc.graph.settings import GraphSettings

FOLDS = 4


def fit(
    dialogues: Sequence[LabelledDialogue], likeness: Likeness, recipe: Recipe
) -> tuple[Network, list[list[Resolution]]]:
    """Give the network, and each dialogue's resolutions by a network that was trained without it.

    Some features say what earlier pronouns were resolved to. So each round trains on the histories
    that the last round's networks produce, mistakes included, on their held-out dialogues.
    """

    def record(networks: list[Network]) -> list[Recorder]:
        return [Recorder(networks[n % FOLDS], likeness, d) for n, d in enumerate(dialogues)]

    recorded = record([Network({}, np.zeros(1))] * FOLDS)
    for epochs in (recipe.epochs // 4, recipe.epochs):
        examples = TrainingSet([e for r in recorded for e in r.examples], recipe.min_count)
        folds = np.array([n % FOLDS for n, r in enumerate(recorded) for _ in r.examples])
        recorded = record(
            [examples.train(np.flatnonzero(folds != k), recipe, epochs) for k in range(FOLDS)]
        )
    examples = TrainingSet([e for r in recorded for e in r.examples], recipe.min_count)
    network = examples.train(np.arange(len(folds)), recipe, recipe.epochs)
    return network, [recorder.resolutions for recorder in recorded]


def accuracy_row(
    dialogues: Sequence[LabelledDialogue], found: Sequence[list[Resolution]], threshold: float
) -> list[str]:
    """Give the right referring and non-referring pronouns of the ranker, and then of `rules`."""
    kept = [[r for r in resolutions if (r.confidence or 0) >= threshold] for resolutions in found]
    by_rules = [list(SalienceDiscourse().resolve(d.utterances)) for d in dialogues]
    totals = [count_right(dialogues, system).sum(0) for system in (kept, by_rules)]
    return [f"{total[kind]} of {total[kind + 2]}" for total in totals for kind in (0, 1)]


def calibration_rows(
    dialogues: Sequence[LabelledDialogue], found: Sequence[list[Resolution]]
) -> list[list]:
    """Give each band of confidence its labelled mentions, mean confidence and share right."""
    bands: dict[int, list[tuple[float, bool]]] = {}
    for dialogue, resolutions in zip(dialogues, found, strict=True):
        labels = {label.pronoun: label for label in dialogue.labels}
        for pronoun, nouns, confidence in resolutions:
            if pronoun in labels and confidence is not None:
                outcome = confidence, labels[pronoun].accepts(nouns[0])
                bands.setdefault(min(int(confidence * 5), 4), []).append(outcome)
    return [
        [f"{band / 5} to {(band + 1) / 5}", len(outcomes), *np.mean(outcomes, 0).round(2)]
        for band, outcomes in sorted(bands.items())
    ]


def main(
    vispro: Path, chats: Path, avsd: Path, avsd_labels: list[Path], out: Path = WEIGHTS_FILE
) -> None:
    """Fit to a VisPro file, a file of marked chats, and labels on an AVSD file's pronouns."""
    torch.set_num_threads(1)
    # Weight decay leaves denormal numbers, which slow each step several times over.
    torch.set_flush_denormal(True)
    settings = GraphSettings()
    sets = {vispro.name: read_vispro(vispro, settings), chats.name: read_marked(chats, settings)}
    sets |= {path.name: read_avsd_labels(path, avsd, settings) for path in avsd_labels}
    dialogues = [dialogue for labelled in sets.values() for dialogue in labelled]
    network, held_out = fit(dialogues, load_likeness(settings.spacy_model), Recipe())
    network.save(out)

    found = iter(held_out)
    rows = [
        [name, *accuracy_row(labelled, [next(found) for _ in labelled], settings.min_confidence)]
        for name, labelled in sets.items()
    ]
    titles = ["file", "ranker: referring", "non-referring", "rules: referring", "non-referring"]
    print(f"Wrote {out}. By {FOLDS}-fold cross-validation:", end="\n\n")
    print(tabulate(rows, titles, "github"), end="\n\n")
    titles = ["confidence", "mentions", "mean confidence", "share right"]
    print(tabulate(calibration_rows(dialogues, held_out), titles, "github"))


if __name__ == "__main__":
    typer.run(main)
