"""Fit the ranker and print its cross-validated figures. See docs/reference/pronouns.md."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import typer
from tabulate import tabulate
from torch.optim.lr_scheduler import OneCycleLR

from pdc.coreference.candidates import Candidate
from pdc.coreference.features import PAIR_FEATURES, Features, candidate_features
from pdc.coreference.ranker import NULL_OPTIONS, WEIGHTS_FILE, Network, RankerDiscourse
from pdc.coreference.resolution import Resolution, Token
from pdc.coreference.salience import SalienceDiscourse
from pdc.coreference.similarity import Similarity, load_similarity
from pdc.evaluation.fitting import OptionBatch, train
from pdc.evaluation.pronouns import (
    Label,
    LabelledDialogue,
    count_right,
    read_avsd_labels,
    read_marked,
    read_vispro,
)
from pdc.graph.settings import GraphSettings

FOLDS = 4


@dataclass(frozen=True)
class Hyperparameters:
    hidden: int = 48
    epochs: int = 16
    batch_size: int = 96
    learning_rate: float = 0.01
    weight_decay: float = 2.5e-3
    dropout: float = 0.15
    vector_dropout: float = 0.15
    """The share of batches that see no word vectors, as with a spaCy model that has none."""
    spread: float = 0.15
    """The loss's weight on each right option alone. The rest is on their summed probability."""
    min_count: int = 8
    """A feature must occur for this many pronouns."""


@dataclass
class PronounExample:
    """One pronoun: the features of each option, and which options are right."""

    options: list[Features]
    right: list[bool]


class Recorder(RankerDiscourse):
    """Resolves a labelled dialogue, and keeps an example for each labelled pronoun."""

    def __init__(
        self, network: Network, similarity: Similarity, dialogue: LabelledDialogue
    ) -> None:
        super().__init__(network, similarity, 0.0)
        self._labels = {label.pronoun: label for label in dialogue.labels}
        self.examples: list[PronounExample] = []
        self.resolutions = list(self.resolve(dialogue.utterances))

    def rank(
        self, pronoun: Token, features: Features, candidates: list[Candidate], pairs: np.ndarray
    ) -> np.ndarray:
        if label := self._labels.get(pronoun.word):
            options = [
                candidate_features(candidate, self._similarity)
                | dict(zip(PAIR_FEATURES, pair, strict=True))
                for candidate, pair in zip(candidates, pairs.tolist(), strict=True)
            ]
            options += [{name: 1.0} for name in NULL_OPTIONS]
            right = _right_options(label, pronoun, candidates)
            self.examples.append(PronounExample([option | features for option in options], right))
        return super().rank(pronoun, features, candidates, pairs)


def _right_options(label: Label, pronoun: Token, candidates: list[Candidate]) -> list[bool]:
    inside = [c.nouns[0] for c in candidates if label.accepts(c.nouns[0].word)]
    # VisPro marks whole phrases. In "a dog on a sofa" only the dog is meant.
    right = [
        c.nouns[0] in inside
        and (c.nouns[0].head.lower_ == "of" or not set(c.nouns[0].ancestors).intersection(inside))
        for c in candidates
    ]
    non_referring = label.antecedents is None and label.scored and pronoun.lower_ in ("it", "its")
    return [*right, non_referring, not non_referring and not any(right)]


class TrainingSet:
    """The examples as one matrix [options, features]."""

    def __init__(self, examples: Sequence[PronounExample], min_count: int) -> None:
        counts = Counter(name for example in examples for name in set().union(*example.options))
        self.names = sorted(name for name, count in counts.items() if count >= min_count)
        columns = {name: column for column, name in enumerate(self.names)}
        options = [option for example in examples for option in example.options]
        matrix = np.zeros((len(options), len(columns) + 1), np.float32)
        for row, option in zip(matrix, options, strict=True):
            row[[columns.get(name, -1) for name in option]] = list(option.values())
        sizes = [len(example.options) for example in examples]
        self.inputs = torch.from_numpy(matrix[:, :-1]).split(sizes)
        self.right = [torch.tensor(example.right) for example in examples]

    def train(self, chosen: np.ndarray, config: Hyperparameters, epochs: int) -> Network:
        """Give a network that is trained on the examples with the chosen numbers."""
        torch.manual_seed(0)
        order = np.random.default_rng(0).permutation(chosen)
        parts = np.array_split(order, -(-len(order) // config.batch_size))
        batches = [self._batch(part) for part in parts]
        hidden = 0.1 * torch.randn(len(self.names), config.hidden)
        output = 0.3 * torch.randn(config.hidden)
        from_vectors = torch.tensor(["~" in name or "cosine" in name for name in self.names])

        def score(features: torch.Tensor) -> torch.Tensor:
            kept = torch.nn.functional.dropout(torch.ones(len(self.names)), config.dropout)
            if torch.rand(()) < config.vector_dropout:
                kept[from_vectors] = 0
            return torch.relu(features @ (hidden * kept[:, None])) @ output

        train(
            score,
            [hidden, output],
            batches,
            lambda optimizer, steps: OneCycleLR(optimizer, config.learning_rate, steps),
            epochs=epochs,
            learning_rate=config.learning_rate,
            weight_decay=config.weight_decay,
            spread=config.spread,
        )
        rows = dict(zip(self.names, hidden.detach().numpy(), strict=True))
        return Network(rows, output.detach().numpy())

    def _batch(self, chosen: np.ndarray) -> OptionBatch:
        right = [self.right[number] for number in chosen]
        return OptionBatch(
            torch.cat([self.inputs[number] for number in chosen]),
            torch.cat(right),
            torch.tensor(list(map(len, right))),
            torch.full([len(chosen)], 1 / len(chosen), dtype=torch.float64),
        )


def fit(
    dialogues: Sequence[LabelledDialogue], similarity: Similarity, config: Hyperparameters
) -> tuple[Network, list[list[Resolution]]]:
    """Give the network, and each dialogue's resolutions by a network that was trained without it.

    Some features say what earlier pronouns were resolved to. So each round trains on the histories
    that the last round's networks produce, mistakes included, on their held-out dialogues.
    """

    def record(networks: list[Network]) -> list[Recorder]:
        return [Recorder(networks[n % FOLDS], similarity, d) for n, d in enumerate(dialogues)]

    recorded = record([Network({}, np.zeros(1))] * FOLDS)
    for epochs in (config.epochs // 4, config.epochs):
        examples = TrainingSet([e for r in recorded for e in r.examples], config.min_count)
        folds = np.array([n % FOLDS for n, r in enumerate(recorded) for _ in r.examples])
        recorded = record(
            [examples.train(np.flatnonzero(folds != k), config, epochs) for k in range(FOLDS)]
        )
    examples = TrainingSet([e for r in recorded for e in r.examples], config.min_count)
    network = examples.train(np.arange(len(folds)), config, config.epochs)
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
    network, held_out = fit(dialogues, load_similarity(settings.spacy_model), Hyperparameters())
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
