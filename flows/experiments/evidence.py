"""Tables of PDC's answers and paths on the test questions that have labelled evidence."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.reports.bootstrap import group_sums, means
from dialogcore.reports.markdown import literal, with_interval
from dialogcore.storage.files import scratch_folder
from dialogcore.storage.schemas import EVIDENCE
from dialogcore.storage.tables import read_table
from pdc.evaluation.overlap import f1, token_f1
from turnpath.flows.experiments.comparison import Column, describe_seeds, render_rows
from turnpath.flows.experiments.description import Figures, Measured, Request, Run
from turnpath.flows.experiments.dvc_experiments import Outputs
from turnpath.flows.workspace import layout

NAMES = ("token F1", "path F1", "tokens read")
# A benchmark has too few dialogues to resample, but its questions about one turn are dependent.
_GROUPS = "groups of questions with the same first turn of evidence"


def plan(request: Request, run: Run) -> list[str]:
    return [f"{request.paths.stage('answer')}@{split}" for split in request.corpus.tests]


def collect(request: Request, run: Run, outputs: Outputs) -> dict[str, Measured]:
    if not request.shared:
        request.shared.update(_labels(request, outputs))
    copies, paths = request.results(run) / "answers", request.paths
    return {
        split: measure(outputs.copy_json(paths.result(split), copies / f"{split}.json"), labels)
        for split, labels in request.shared.items()
    }


def _labels(request: Request, outputs: Outputs) -> dict[str, dict[tuple[str, int], list[int]]]:
    """Give each test split's evidence, by the dialogue and the turn that it is for."""
    with scratch_folder(layout.LOCAL) as tables:
        outputs.copy_folder(request.paths.tables / "turns", tables / "turns")
        splits = {split: read_table(tables, "turns", split) for split in request.corpus.tests}
    return {
        split: {
            (row["dialogue_id"], row["turn"]): evidence
            for row in turns.to_pylist()
            if (evidence := json.loads(row.get(EVIDENCE) or "[]"))
        }
        for split, turns in splits.items()
    }


def measure(result: Mapping[str, Any], labels: Mapping[tuple[str, int], list[int]]) -> Measured:
    """Score the answers of a result file that have both a reference and evidence."""
    values, groups = [], []
    for entry in result["dialogs"]:
        for turn in entry["dialog"]:
            if turn.get("reference") and (found := labels.get((entry["image_id"], turn["turn"]))):
                overlaps = token_f1(turn["answer"], turn["reference"]), f1(turn["path"][1:], found)
                values.append((*overlaps, turn["tokens_read"]))
                groups.append((entry["image_id"], min(found)))
    if not values:
        raise TurnpathError(
            "This table needs side questions with an answer and labelled evidence in each test "
            "split, as LoCoMo's have. Choose another table or corpus."
        )
    sums = group_sums(values, groups)
    scores = dict(zip(NAMES, means(sums.sum(0)).tolist(), strict=True))
    return Measured(scores | {"questions": len(values)}, sums, NAMES)


def render(request: Request, figures: Figures) -> str:
    table, parts = request.table, []
    for split, rows in figures.items():
        columns: dict[str, Column] = {name: partial(_cell, name) for name in NAMES}
        for other in filter(rows.__contains__, table.also_against):
            columns[f"token F1 minus {literal(other)}"] = partial(_gap, other)
        count = next(iter(rows.values()))["scores"]["questions"]
        lines = render_rows(table, rows, columns, NAMES[:1])
        parts.append(f"On {split}: {count:,} questions\n\n{lines}")
    about = describe_seeds(request.seeds, _GROUPS) or f"given with 95% intervals over {_GROUPS}"
    gaps = f"Gaps are paired, and the last is from the row {literal(str(table.against))}."
    return "\n\n".join([*parts, f"Figures are {about}. {gaps}"])


def _cell(name: str, figures: Mapping[str, Any]) -> str:
    score, (low, high) = figures["scores"][name], figures["intervals"][name]
    if name == "tokens read":
        return f"{score:.0f} ({low:.0f} to {high:.0f})"
    return with_interval(score, (low, high))


def _gap(other: str, figures: Mapping[str, Any]) -> str:
    gaps = figures.get("against", {}).get(other)
    return (
        with_interval(gaps["gaps"][NAMES[0]], gaps["gap_intervals"][NAMES[0]], "+") if gaps else ""
    )
