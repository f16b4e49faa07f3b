"""Scoring a resolver on VisPro (Yu et al., EMNLP 2019), beside two simpler ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tabulate import tabulate

from dialogcore.errors import TurnpathError
from dialogcore.reports.bootstrap import bootstrap
from pdc.coreference.analysis import analyzer
from pdc.coreference.mentions import start_dialogue
from pdc.coreference.resolution import Resolution, is_third_person
from pdc.coreference.tokens import Token
from pdc.evaluation.coreference.labels import LabelledDialogue, read_vispro
from pdc.graph.settings import GraphSettings
from pdc.graph.trees import Utterance

MEASURES = {"accuracy": "pronoun accuracy", "left_alone": "non-referring left alone"}
NEAREST = "nearest agreeing noun"


def evaluate_vispro(path: Path, settings: GraphSettings) -> dict:
    """Give the counts of a VisPro file, and each of the `systems`' figures as `bootstrap` does.

    The chosen resolver comes first. The others' `gaps` are their scores minus its scores.
    """
    dialogues = read_vispro(Path(path), settings)
    chosen = settings.resolver
    counts: dict[str, np.ndarray] = {}
    for name in dict.fromkeys((chosen, "rules")):
        own = replace(settings, resolver=name)
        found = [start_dialogue(own).resolve(dialogue.utterances) for dialogue in dialogues]
        counts[name] = count_right(dialogues, found)
    counts[NEAREST] = count_right(dialogues, [nearest_agreeing(d.utterances) for d in dialogues])
    referring, non_referring = counts[chosen][:, 2:].sum(0).tolist()
    if not referring or not non_referring:
        raise TurnpathError(
            f"{path}: it has {referring} referring and {non_referring} non-referring pronouns, and "
            "the measures need both kinds. Give more of VisPro's dialogues."
        )
    return {
        "dialogues": len(dialogues),
        "referring": referring,
        "non_referring": non_referring,
        "systems": {
            name: bootstrap(list(MEASURES), own, None if name == chosen else counts[chosen], shares)
            for name, own in counts.items()
        },
    }


def vispro_table(figures: dict) -> str:
    """Give the figures of `evaluate_vispro` as a Markdown table."""

    def cell(system: dict, values: str, intervals: str, measure: str, sign: str) -> str:
        if values not in system:
            return ""
        low, high = system[intervals][measure]
        return f"{system[values][measure]:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"

    kinds = (("scores", "intervals", ""), ("gaps", "gap_intervals", "+"))
    rows = [
        [name, *(cell(system, a, b, measure, sign) for measure in MEASURES for a, b, sign in kinds)]
        for name, system in figures["systems"].items()
    ]
    titles = [title for name in MEASURES.values() for title in (name, f"gap to {rows[0][0]}")]
    return tabulate(rows, ["resolver", *titles], "github")


def count_right(
    dialogues: Sequence[LabelledDialogue], found: Sequence[Iterable[Resolution]]
) -> np.ndarray:
    """Count each dialogue's right referring and non-referring pronouns, then all of each kind."""
    counts = np.zeros((len(dialogues), 4), int)
    for row, dialogue, resolutions in zip(counts, dialogues, found, strict=True):
        heads: dict = {resolution.pronoun: resolution.nouns[0] for resolution in resolutions}
        for label in dialogue.labels:
            if label.scored:
                kind = int(label.antecedents is None)
                row[kind] += label.accepts(heads.get(label.pronoun))
                row[kind + 2] += 1
    return counts


def shares(counts: np.ndarray) -> np.ndarray:
    """Give both measures from the summed rows of `count_right`."""
    return counts[:2] / np.maximum(counts[2:], 1)


def nearest_agreeing(utterances: Sequence[Utterance]) -> Iterator[Resolution]:
    """Resolve each pronoun to the nearest earlier noun that agrees in number and gender."""
    rules = analyzer()
    nouns: list[Token] = []
    for token in (token for utterance in utterances for token in rules.analyze(utterance)):
        if is_third_person(token.word):
            agreeing = (noun for noun in reversed(nouns) if rules.agreement([noun], token) == 2)
            if noun := next(agreeing, None):
                yield Resolution(token.word, [noun.word])
        elif rules.is_noun(token):
            nouns.append(token)
