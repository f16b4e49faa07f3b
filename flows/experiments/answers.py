"""Tables of PDC's answer scores, on validation data and on each scored test split."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.reports.markdown import literal
from pdc.evaluation.display import SCORE_NAMES, figure
from pdc.evaluation.held_out import HeldOutTurns
from pdc.evaluation.matching import Pair, read_pairs, read_references
from pdc.evaluation.scores import NAMES, VALIDATION_PROTOCOL, scores_of, sufficient_statistics
from turnpath.flows.corpora.description import References, WithReferences
from turnpath.flows.experiments.comparison import Column, describe_seeds, render_rows
from turnpath.flows.experiments.description import Figures, Measured, Request, Run
from turnpath.flows.experiments.dvc_experiments import Outputs

# No split's name has a space.
VALIDATION = "validation data"
GAPS = ("Bleu_4", "CIDEr")


@dataclass
class Part:
    """The scored turns of one part of the data. They are the same for every run."""

    split: str
    ids: Sequence[tuple[str, int]]
    """Each one's dialogue and turn number."""
    groups: Sequence[Hashable]
    pairs: Sequence[Pair]
    protocol: str
    model: Mapping[str, Any]
    """What the result file says of the model."""


def copy_answers(request: Request, run: Run, outputs: Outputs) -> dict[str, Part]:
    """Copy a finished run's result files to its folder, and give their turns."""
    paths, folder, parts = request.paths, request.results(run), {}
    corpus, oracle = request.corpus, request.table.rows[run.row].oracle
    if not oracle:
        records = outputs.copy_json(paths.validation_result, folder / "validation.json")
        ids = [(record["dialogue_id"], record["turn"]) for record in records]
        pairs = [Pair(record["answer"], [record["reference"]]) for record in records]
        split, groups = corpus.valid or corpus.train, [dialogue for dialogue, _ in ids]
        parts[VALIDATION] = Part(split, ids, groups, pairs, VALIDATION_PROTOCOL, {})
    for split in request.params.scored_splits(paths):
        copy = folder / "answers" / f"{split}.json"
        result = outputs.copy_json(paths.result(split, oracle), copy)
        if given := _references(request).get(split):
            ids = [(video, turn) for video, (turn, _) in read_references(given.file).items()]
            pairs, model = read_pairs(copy, given.file)
            parts[split] = Part(split, ids, ids, pairs, given.protocol, model)
        elif (turns := HeldOutTurns.of(result)).answers:
            pairs, model = turns.pairs(turns.answers), result["model"]
            parts[split] = Part(split, turns.ids, turns.groups, pairs, VALIDATION_PROTOCOL, model)
    return parts


def _references(request: Request) -> Mapping[str, References]:
    return request.corpus.references if isinstance(request.corpus, WithReferences) else {}


def plan(request: Request, run: Run) -> list[str]:
    corpus, scored = request.paths.corpus, _references(request)
    if not request.table.rows[run.row].oracle:
        return plan_answers(request, run, "score-answers")
    if not scored or not request.paths.is_main:
        raise TurnpathError(
            "params.yaml: oracle paths come from the references file of the first corpus that "
            f"feeds PDC, and {corpus} has none or is not the first. List the other rows."
        )
    for split, given in scored.items():
        moved = run.changes.get(f"{corpus}.references.{split}.file")
        run.changes[f"{corpus}.oracle.{split}"] = moved or str(given.file)
    return [f"answer-oracle@{split}" for split in scored]


def plan_answers(request: Request, run: Run, last_stage: str) -> list[str]:
    """Give the validation stage, and `last_stage` of each scored test split."""
    paths = request.paths
    tests = (f"{paths.stage(last_stage)}@{s}" for s in request.params.scored_splits(paths))
    return [f"{paths.stage('validate-pdc')}@{paths.corpus}", *tests]


def collect(request: Request, run: Run, outputs: Outputs) -> dict[str, Measured]:
    paths, folder, measured = request.paths, request.results(run), {}
    oracle = request.table.rows[run.row].oracle
    for name, part in copy_answers(request, run, outputs).items():
        source, copy = (
            (paths.validation_scores, folder / "validation-scores.json")
            if name == VALIDATION
            else (paths.scores(name, oracle), folder / "scores" / f"{name}.json")
        )
        sums = sufficient_statistics(part.pairs, part.protocol, part.groups)
        measured[name] = Measured(outputs.copy_json(source, copy), sums, NAMES, scores_of)
    return measured


def render(request: Request, figures: Figures) -> str:
    parts = []
    for part, rows in figures.items():
        first = next(iter(rows.values()))["scores"]
        columns = {n: score_column(n) for n in SCORE_NAMES if first[n] is not None}
        columns |= {n: score_column("paths", n) for n in first.get("paths", ())}
        parts.append(render_part(request, part, rows, columns))
    return "\n\n".join([*parts, footnote(request)])


def render_part(
    request: Request, heading: str, rows: Mapping[str, Any], columns: Mapping[str, Column]
) -> str:
    """Render one part. Notes that all rows share go in the heading, and others in columns."""
    notes = [_notes(own) for row, own in rows.items() if row in request.table.rows]
    differing: dict[str, Column] = {}
    for key, note in notes[0].items():
        if all(other.get(key, note) == note for other in notes):
            heading += f"; {key}: {note}"
        else:
            differing[key] = partial(_note, key)
    return f"On {heading}\n\n{render_rows(request.table, rows, {**differing, **columns}, GAPS)}"


def footnote(request: Request) -> str:
    table = request.table
    is_first = table.against in (None, next(iter(table.rows)))
    row = (
        "the first row" if is_first else f"the row {literal(table.rows[str(table.against)].title)}"
    )
    if about := describe_seeds(request.seeds, "dialogues"):
        return f"Gaps are from {row}, paired by dialogue. Figures are {about}."
    return (
        f"Gaps are from {row}, with paired 95% intervals over dialogues. They don't cover the "
        "spread between training seeds."
    )


def score_column(*keys: str) -> Column:
    """Give the column of a figure that is nested under `keys`. A baseline may lack it."""
    return partial(_cell, ["scores", *keys])


def _cell(keys: Sequence[str], figures: Any) -> str:
    for key in keys:
        if key not in figures:
            return ""
        figures = figures[key]
    return figure(figures)


def _notes(figures: Mapping[str, Any]) -> dict[str, str]:
    scores = figures["scores"]
    notes = scores.get("model", {}) | {k: v for k, v in scores.items() if k == "unofficial"}
    return {key.replace("_", " "): literal(str(note)) for key, note in notes.items()}


def _note(key: str, figures: Mapping[str, Any]) -> str:
    return _notes(figures).get(key, "")
