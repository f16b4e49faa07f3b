"""`turnpath table`: each row and seed as a DVC experiment, and the table from their outputs."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import cast

from dialogcore.storage.files import published_file, write_json
from turnpath.flows.experiments.comparison import compare
from turnpath.flows.experiments.dvc_experiments import run_experiment
from turnpath.flows.experiments.measure import Measure, Measured
from turnpath.flows.experiments.planning import make_request, plan_runs, shown_rows
from turnpath.flows.runtime.launch import pipeline_server
from turnpath.flows.workspace import layout


def build_table(
    name: str,
    asked: Sequence[str],
    workers: int | None,
    seeds: str | None = None,
    corpus: str | None = None,
) -> str | None:
    """Give the table as Markdown, and where it was saved, or None if a stage failed."""
    request = make_request(name, corpus, seeds)
    rows = shown_rows(request, asked)
    measure = cast(Measure, import_module(f"{__package__}.{request.table.measures}"))
    plans = [(run, measure.plan(request, run)) for run in plan_runs(request, rows)]
    measured: dict[str, list[Mapping[str, Measured]]] = {}
    with pipeline_server(workers):
        for number, (run, stages) in enumerate(plans, start=1):
            print(f"Run {number} of {len(plans)}: {run.name}", flush=True)
            if stages and not run_experiment(request.experiment(run), run.changes, stages):
                return None
            if (parts := measure.collect(request, run)) is None:
                return None
            measured.setdefault(run.row, []).append(parts)
    figures = compare(request, {row: measured[row] for row in rows})
    text, folder = measure.render(request, figures), layout.RESULTS / request.name
    write_json(folder / "table.json", figures.get("", figures))
    with published_file(folder / "table.md") as draft:
        draft.write_text(text + "\n", encoding="utf-8")
    return f"{text}\n\nSaved as table.md and table.json in {folder.absolute()}"
