"""`turnpath table stm-1`. Its rows are stages of a second pipeline, which `dvc repro` leaves be."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError, suggest
from dialogcore.files import published_file, write_json
from dialogcore.tables import read_table
from flows import layout
from flows.launch import run_pipeline
from flows.params import NoesisParams, load_params
from stm.examples import TRAINING_TABLES, conversation_key
from stm.metrics import intervals, mean_scores
from stm.submissions import scores_by_example
from stm.table_one import ROWS, render

_PIPELINE = Path("comparisons/stm-1/dvc.yaml")


def build_table(asked: Sequence[str], workers: int | None) -> str | None:
    """The table as Markdown, or None if a stage failed."""
    data = load_params().noesis
    if not data.answers:
        raise TurnpathError(
            "params.yaml: noesis.answers is empty, so there is nothing to score the rows on. Name "
            "a test split's answers there, or make a workspace with --noesis."
        )
    for name in asked:
        if name not in ROWS:
            raise TurnpathError(f"Table 1 has no row '{name}'. {suggest(name, ROWS)}")
    shown = [name for name in ROWS if name in (asked or ROWS)]
    needed = {*shown, *(member for name in shown for member in ROWS[name].members)}
    with published_file(_PIPELINE) as draft:
        YAML().dump({"stages": {n: _stage(n, data) for n in ROWS if n in needed}}, draft)
    if not run_pipeline(str(_PIPELINE), workers):
        return None
    figures = {split: _score_rows(shown, split, file) for split, file in data.answers.items()}
    text = "\n\n".join(
        f"Split {split}, with 95% intervals over conversations:\n\n{render(rows)}"
        for split, rows in figures.items()
    )
    write_json(layout.STM_ROW_RESULTS / "table.json", figures)
    with published_file(layout.STM_ROW_RESULTS / "table.md") as draft:
        draft.write_text(text + "\n", encoding="utf-8")
    return f"{text}\n\nSaved as table.md and table.json in {layout.STM_ROW_RESULTS.absolute()}"


def _stage(name: str, data: NoesisParams) -> dict[str, Any]:
    deps = [
        layout.FINGERPRINTS / "stm-row.json",
        *(layout.TABLES / "noesis" / table for table in TRAINING_TABLES),
        *(layout.STM_ROW_MODELS / member for member in ROWS[name].members),
        *(layout.answer_counts_path(split) for split in data.answers),
    ]
    # A row sets the model's name and encoder itself.
    shared = [key for key in vars(load_params().stm.model) if key not in ("name", "encoder")]
    return {
        "wdir": "../..",
        "cmd": f"turnpath stage stm-row {name}",
        "deps": list(map(str, deps)),
        "params": [
            *(f"noesis.{key}" for key in ("train", "valid", "tests")),
            *(f"stm.model.{key}" for key in shared),
            *("stm.training", "stm.vectors"),
        ],
        "outs": [str(layout.STM_ROW_MODELS / name), str(layout.STM_ROW_RESULTS / name)],
    }


def _score_rows(names: Sequence[str], split: str, answers: Path) -> dict[str, Any]:
    turns = pl.DataFrame(read_table(layout.TABLES / "noesis", "turns", split))
    contexts = dict(turns.group_by("dialogue_id").agg("question").rows())
    rows = {}
    for name in names:
        scored = scores_by_example(layout.STM_ROW_RESULTS / name / f"{split}.json", answers)
        conversations = [conversation_key(contexts[example]) for example in scored]
        examples = list(scored.values())
        rows[name] = {
            "scores": mean_scores(examples),
            "intervals": intervals(examples, conversations),
        }
    return rows
