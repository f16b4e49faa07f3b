"""`turnpath table stm-*`. Its rows are stages of a second pipeline, which `dvc repro` leaves be."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import published_file
from dialogcore.storage.tables import read_table
from stm.data.examples import TRAINING_TABLES, conversation_key
from stm.evaluation.metrics import intervals, mean_scores
from stm.evaluation.submissions import scores_by_example
from turnpath.flows.experiments.stm_rows import PAPER_METHOD, TABLES, Row, render
from turnpath.flows.experiments.table_files import require_rows, save_table
from turnpath.flows.runtime.launch import run_pipeline
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params, load_params

_LONG_CONTEXT = 9


def build_table(table: str, asked: Sequence[str], workers: int | None) -> str | None:
    """The table as Markdown, or None if a stage failed."""
    params, known = load_params(), TABLES[table]
    require_rows(table, asked, known)
    wanted = {*(asked or known), *(known[name].against for name in asked)}
    rows = {name: row for name, row in known.items() if name in wanted}
    _require_data(params, rows)
    needed = {*rows, *(member for row in rows.values() for member in row.members)}
    pipeline = Path("comparisons", table, "dvc.yaml")
    with published_file(pipeline) as draft:
        YAML().dump({"stages": {n: _stage(table, n, params) for n in known if n in needed}}, draft)
    if not run_pipeline(str(pipeline), workers):
        return None
    figures: dict[str, Any] = {}
    for split, answers in params.noesis.answers.items():
        figures |= _score_rows(table, rows, split, answers)
    text = "\n\n".join(
        f"Split {part}, with 95% intervals over conversations:\n\n{render(rows, own)}"
        for part, own in figures.items()
    )
    return save_table(table, figures, text)


def _require_data(params: Params, rows: Mapping[str, Row]) -> None:
    if not params.noesis.answers:
        raise TurnpathError(
            "params.yaml: noesis.answers is empty, so there is nothing to score the rows on. Name "
            "a test split's answers there, or make a workspace with --noesis."
        )
    linked = [name for name, row in rows.items() if "linked_turns" in row.model]
    if linked and "conversations" not in params.corpora.graphs:
        raise TurnpathError(
            f"params.yaml: row {linked[0]} needs graphs. Add conversations to corpora.graphs."
        )


def _stage(table: str, name: str, params: Params) -> dict[str, Any]:
    row = TABLES[table][name]
    deps = [
        layout.FINGERPRINTS / "stm-row.json",
        *(layout.TABLES / "noesis" / one for one in TRAINING_TABLES),
        *([layout.CONVERSATIONS] if "linked_turns" in row.model else []),
        *(layout.MODELS / table / member for member in row.members),
        *(layout.answer_counts_path(split) for split in params.noesis.answers),
    ]
    shared = [key for key in vars(params.stm.model) if key not in PAPER_METHOD | row.model]
    return {
        "wdir": "../..",
        "cmd": f"turnpath stage stm-row {table}/{name}",
        "deps": list(map(str, deps)),
        "params": [
            *(f"noesis.{key}" for key in ("train", "valid", "tests")),
            *(f"stm.model.{key}" for key in shared),
            *("stm.training", "stm.vectors"),
        ],
        "outs": [str(folder / table / name) for folder in (layout.MODELS, layout.RESULTS)],
    }


def _score_rows(table: str, rows: Mapping[str, Row], split: str, answers: Path) -> dict[str, Any]:
    """By part of the split, then by row. Choices of turns are also judged on long contexts."""
    turns = pl.DataFrame(read_table(layout.TABLES / "noesis", "turns", split))
    contexts = dict(turns.group_by("dialogue_id", maintain_order=True).agg("question").rows())
    parts = {split: list(contexts)}
    long = [name for name, context in contexts.items() if len(context) > _LONG_CONTEXT]
    if table == "stm-turns" and long:
        parts[f"{split}, contexts of over {_LONG_CONTEXT} turns"] = long
    files = {name: layout.RESULTS / table / name / f"{split}.json" for name in rows}
    scored = {name: scores_by_example(file, answers) for name, file in files.items()}
    figures: dict[str, Any] = {}
    for part, examples in parts.items():
        groups = [conversation_key(contexts[example]) for example in examples]
        scores = {name: np.array([scored[name][e] for e in examples]) for name in rows}
        figures[part] = {}
        for name, row in rows.items():
            own = {
                "scores": mean_scores(scores[name]),
                "intervals": intervals(scores[name], groups),
            }
            if row.against:
                gaps = scores[name] - scores[row.against]
                own |= {"gaps": mean_scores(gaps), "gap_intervals": intervals(gaps, groups)}
            figures[part][name] = own
    return figures
