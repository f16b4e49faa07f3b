"""Tables of PDC's answer scores, on validation data and on each scored test split."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from dialogcore.errors import TurnpathError
from pdc.evaluation.display import SCORE_NAMES, figure
from pdc.evaluation.held_out import HeldOutTurns
from pdc.evaluation.matching import Pair, read_pairs
from pdc.evaluation.scores import VALIDATION_PROTOCOL
from pdc.evaluation.statistics import NAMES, scores_of, sufficient_statistics
from turnpath.flows.corpora.description import References, WithReferences
from turnpath.flows.experiments.dvc_experiments import copy_json
from turnpath.flows.experiments.measure import Figures, Measured, Request
from turnpath.flows.experiments.rendering import render_rows

# No split's name has a space.
VALIDATION = "validation data"
_FOOTNOTE = (
    "Gaps are from the first row, with paired 95% intervals over dialogues. They don't cover the "
    "spread between training seeds."
)


def plan(request: Request, row: str, changes: dict[str, Any]) -> list[str]:
    corpus, references = request.paths.corpus, _references(request)
    if not request.table.rows[row].oracle:
        splits = request.params.scored_splits(request.paths)
        return [f"validate-pdc@{corpus}", *(f"score-answers@{split}" for split in splits)]
    if not references:
        raise TurnpathError(
            f"params.yaml: {corpus} has no references file, and oracle paths come from one. Name "
            "one, or list the other rows."
        )
    for split, given in references.items():
        moved = changes.get(f"{corpus}.references.{split}.file")
        changes[f"{corpus}.oracle.{split}"] = moved or str(given.file)
    return [f"answer-oracle@{split}" for split in references]


def collect(request: Request, row: str) -> dict[str, Measured]:
    paths, folder, oracle = request.paths, request.results(row), request.table.rows[row].oracle
    fetch, parts = partial(copy_json, request.experiment(row)), {}
    if not oracle:
        records = fetch(paths.validation_result, folder / "validation.json")
        pairs = [Pair(record["answer"], [record["reference"]]) for record in records]
        sums = sufficient_statistics(
            pairs, VALIDATION_PROTOCOL, [r["dialogue_id"] for r in records]
        )
        parts[VALIDATION] = _measured(
            fetch(paths.validation_scores, folder / "validation-scores.json"), sums
        )
    for split in request.params.scored_splits(paths):
        copy = folder / "answers" / f"{split}.json"
        result = fetch(paths.result(split, oracle), copy)
        scores = fetch(paths.scores(split, oracle), folder / "scores" / f"{split}.json")
        if references := _references(request).get(split):
            pairs, _ = read_pairs(copy, references.file)
            sums = sufficient_statistics(pairs, references.protocol, range(len(pairs)))
            parts[split] = _measured(scores, sums)
        elif (turns := HeldOutTurns.of(result)).answers:
            parts[split] = _measured(scores, turns.statistics(turns.answers))
    return parts


def render(request: Request, figures: Figures) -> str:
    parts = []
    for part, rows in figures.items():
        first = next(iter(rows.values()))["scores"]
        columns = {n: partial(_cell, ["scores", n]) for n in SCORE_NAMES if first[n] is not None}
        columns |= {n: partial(_cell, ["scores", "paths", n]) for n in first.get("paths", ())}
        notes = first.get("model", {}) | {k: v for k, v in first.items() if k == "unofficial"}
        about = "".join(f"; {key.replace('_', ' ')}: {note}" for key, note in notes.items())
        lines = render_rows(request.table, rows, columns, ("Bleu_4", "CIDEr"))
        parts.append(f"On {part}{about}\n\n{lines}")
    return "\n\n".join([*parts, _FOOTNOTE])


def _references(request: Request) -> Mapping[str, References]:
    corpus = request.params.sections[request.paths.corpus]
    return corpus.references if isinstance(corpus, WithReferences) else {}


def _measured(scores: dict[str, Any], statistics: np.ndarray) -> Measured:
    return Measured(scores, statistics, NAMES, scores_of)


def _cell(keys: Sequence[str], figures: Any) -> str:
    for key in keys:
        figures = figures[key]
    return figure(figures)
