"""`turnpath table pdc-N`: each row as a DVC experiment, and the table from their outputs."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from dialogcore.errors import TurnpathError
from pdc.evaluation.matching import Pair, read_pairs
from pdc.evaluation.scores import VALIDATION_PROTOCOL
from pdc.evaluation.statistics import compare, tallies
from turnpath.flows.experiments.dvc_experiments import (
    copy_output,
    paths_from_anywhere,
    run_experiment,
)
from turnpath.flows.experiments.pdc_rows import PAPER_METHOD, TABLES, Row
from turnpath.flows.experiments.pdc_text import VALIDATION, render_scores, render_statistics
from turnpath.flows.experiments.table_files import require_rows, save_table
from turnpath.flows.runtime.launch import pipeline_server
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params, load_params

_STATISTICS = "pdc-6"


def build_table(table: str, asked: Sequence[str], workers: int | None) -> str | None:
    """The table as Markdown, or None if a stage failed."""
    params, known = load_params(), TABLES[table]
    require_rows(table, asked, known)
    corpora = "graphs" if table == _STATISTICS else "pdc"
    if "avsd" not in getattr(params.corpora, corpora):
        raise TurnpathError(
            f"params.yaml: corpora.{corpora} lacks avsd. Make a workspace with --avsd for {table}."
        )
    first = next(iter(known))
    rows = {name: row for name, row in known.items() if name in (first, *(asked or known))}
    if not params.avsd.references and any(row.oracle for row in rows.values()):
        raise TurnpathError(
            "params.yaml: avsd.references is empty, and oracle paths come from references. Name "
            "them, or list the other rows."
        )
    shared = PAPER_METHOD | paths_from_anywhere(params)
    with pipeline_server(workers):
        for name, row in rows.items():
            changes, targets = _plan(table, row, params, shared)
            if not run_experiment(f"{table}-{name}", changes, targets):
                return None

    folder, titles = layout.RESULTS / table, {name: row.title for name, row in rows.items()}
    if table == _STATISTICS:
        statistics = layout.METRICS / "avsd" / "graphs.json"
        figures = {n: copy_output(f"{table}-{n}", statistics, folder / f"{n}.json") for n in rows}
        text = render_statistics(figures, list(params.avsd.files))
    else:
        figures = _compare_rows(table, rows, params)
        text = render_scores(figures, titles)
    return save_table(table, figures, text)


def _plan(
    table: str, row: Row, params: Params, shared: Mapping[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The row's params, and the stages to build."""
    changes, references = {**shared, **row.changes}, params.avsd.references
    if table == _STATISTICS:
        return changes, ["statistics@avsd"]
    if not row.oracle:
        return changes, ["validate-pdc@avsd", *(f"score-answers@{split}" for split in references)]
    for split, given in references.items():
        moved = shared.get(f"avsd.references.{split}.file")
        changes[f"avsd.oracle.{split}"] = moved or str(given.file)
    return changes, [f"answer-oracle@{split}" for split in references]


def _compare_rows(table: str, rows: Mapping[str, Row], params: Params) -> dict[str, Any]:
    """By split, then by row."""
    figures: dict[str, dict[str, Any]] = {}
    baselines: dict[str, Any] = {}
    for name, row in rows.items():
        fetch, folder = partial(copy_output, f"{table}-{name}"), layout.RESULTS / table / name
        scored = {}
        if not row.oracle:
            records = fetch(layout.VALIDATION_ANSWERS, folder / "validation.json")
            pairs = [Pair(record["answer"], [record["reference"]]) for record in records]
            sums = tallies(pairs, VALIDATION_PROTOCOL, [r["dialogue_id"] for r in records])
            scores = fetch(layout.VALIDATION_SCORES, folder / "validation-scores.json")
            scored[VALIDATION] = scores, sums
        kind = "oracle" if row.oracle else "avsd"
        for split, references in params.avsd.references.items():
            result = folder / "answers" / f"{split}.json"
            fetch(layout.result_path(kind, split), result)
            pairs, _ = read_pairs(result, references.file)
            scores = fetch(layout.scores_path(kind, split), folder / "scores" / f"{split}.json")
            scored[split] = scores, tallies(pairs, references.protocol, range(len(pairs)))
        for split, (scores, sums) in scored.items():
            baseline = baselines.setdefault(split, sums)
            figures.setdefault(split, {})[name] = {"scores": scores, **compare(sums, baseline)}
    return figures
