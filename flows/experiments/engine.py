"""`turnpath table`: each row as a DVC experiment, and the table from their outputs."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import cast

from dialogcore.errors import TurnpathError, suggest
from dialogcore.reports.bootstrap import bootstrap
from dialogcore.storage.files import published_file, write_json
from turnpath.flows.corpora.description import ModelKind
from turnpath.flows.experiments.dvc_experiments import paths_from_anywhere, run_experiment
from turnpath.flows.experiments.measure import Figures, Measure, Measured, Request
from turnpath.flows.experiments.tables import TABLES, Table
from turnpath.flows.runtime.launch import pipeline_server
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params_file import load_params

# For each measure, the model whose main corpus it uses, and the list that must hold that corpus.
_NEEDS: dict[str, tuple[ModelKind, str]] = {
    "answers": ("pdc", "pdc"),
    "graphs": ("pdc", "graphs"),
    "rankings": ("stm", "stm"),
}


def build_table(name: str, asked: Sequence[str], workers: int | None) -> str | None:
    """Give the table as Markdown, and where it was saved, or None if a stage failed."""
    request = _request(name)
    table, rows = request.table, _shown_rows(name, request.table, asked)
    measure = cast(Measure, import_module(f"{__package__}.{table.measures}"))
    shared, plans = paths_from_anywhere(request.params), {}
    needed = {*rows, *(member for row in rows for member in table.rows[row].members)}
    for row in filter(needed.__contains__, table.rows):
        changes = shared | table.changes(row, request.paths.corpus)
        plans[row] = changes, measure.plan(request, row, changes)
    measured = {}
    with pipeline_server(workers):
        for row, (changes, stages) in plans.items():
            if stages and not run_experiment(request.experiment(row), changes, stages):
                return None
            if (parts := measure.collect(request, row)) is None:
                return None
            measured[row] = parts
    figures = _compare(table, {row: measured[row] for row in rows})
    text, folder = measure.render(request, figures), layout.RESULTS / name
    write_json(folder / "table.json", figures.get("", figures))
    with published_file(folder / "table.md") as draft:
        draft.write_text(text + "\n", encoding="utf-8")
    return f"{text}\n\nSaved as table.md and table.json in {folder.absolute()}"


def _request(name: str) -> Request:
    if name not in TABLES:
        raise TurnpathError(f"There is no table '{name}'. {suggest(name, TABLES)}")
    params, (model, listed) = load_params(), _NEEDS[TABLES[name].measures]
    corpus = next(iter(params.feeding(model)), "a corpus")
    if corpus not in getattr(params.corpora, listed):
        raise TurnpathError(
            f"params.yaml: {name} is built on the first corpus that can feed {model.upper()}, and "
            f"corpora.{listed} lacks {corpus}. List it there, or delete its unused section."
        )
    return Request(name, TABLES[name], params, params.paths(corpus, model))


def _shown_rows(name: str, table: Table, asked: Sequence[str]) -> list[str]:
    """Give the rows asked for and those that they are compared with, in the table's order."""
    for row in asked:
        if row not in table.rows:
            raise TurnpathError(f"Table {name} has no row '{row}'. {suggest(row, table.rows)}")
    wanted = {*(asked or table.rows), *map(table.baseline, asked)}
    return [row for row in table.rows if row in wanted]


def _compare(table: Table, measured: Mapping[str, Mapping[str, Measured]]) -> Figures:
    figures: Figures = {}
    for row, parts in measured.items():
        for part, own in parts.items():
            found = own.scores
            if own.statistics is not None:
                against = table.baseline(row)
                baseline = measured[against][part].statistics if against else None
                found = bootstrap(own.names, own.statistics, baseline, own.score) | {
                    "scores": found
                }
            figures.setdefault(part, {})[row] = found
    return figures
