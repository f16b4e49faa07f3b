"""`turnpath table`: each row and seed as a DVC experiment, all checked before any is started."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import cast

from dialogcore.errors import TurnpathError, suggest
from dialogcore.storage.files import published_file, write_json
from turnpath.flows.experiments.comparison import compare
from turnpath.flows.experiments.description import Measure, Measured, Request, Run, Table
from turnpath.flows.experiments.dvc_experiments import (
    Outputs,
    params_paths,
    paths_from_anywhere,
    run_experiment,
)
from turnpath.flows.experiments.row_params import changed_params, dotted_values
from turnpath.flows.experiments.table_file import TableFile
from turnpath.flows.experiments.tables import TABLES
from turnpath.flows.runtime.launch import pipeline_server
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params
from turnpath.flows.workspace.params_file import parse_params, read_yaml

MAX_SEEDS = 100


def build_table(
    name: str,
    asked: Sequence[str],
    workers: int | None,
    seeds: str | None = None,
    corpus: str | None = None,
) -> str:
    """Give the table as Markdown, and where it was saved. Exit if a stage fails."""
    request = make_request(name, corpus, seeds)
    rows = shown_rows(request, asked)
    measure = cast(Measure, import_module(f"{__package__}.{request.table.measures}"))
    plans = [(run, measure.plan(request, run)) for run in plan_runs(request, rows)]
    measured: dict[str, list[Mapping[str, Measured]]] = {}
    with pipeline_server(workers):
        for number, (run, stages) in enumerate(plans, start=1):
            print(f"Run {number} of {len(plans)}: {run.name}", flush=True)
            if stages:
                run_experiment(request.experiment(run), run.changes, stages)
            with closing(Outputs(request.experiment(run))) as outputs:
                measured.setdefault(run.row, []).append(measure.collect(request, run, outputs))
    figures = compare(request, {row: measured[row] for row in rows})
    text, folder = measure.render(request, figures), layout.RESULTS / request.name
    write_json(folder / "table.json", figures.get("", figures))
    with published_file(folder / "table.md") as draft:
        draft.write_text(text + "\n", encoding="utf-8")
    return f"{text}\n\nSaved as table.md and table.json in {folder.absolute()}"


def make_request(typed: str, corpus: str | None = None, seeds: str | None = None) -> Request:
    """Check the command's arguments. `typed` is a built-in table's name or a YAML file."""
    is_file = typed.lower().endswith((".yaml", ".yml"))
    if not is_file and typed.lower() not in TABLES:
        raise TurnpathError(
            f"There is no table '{typed}'. {suggest(typed, TABLES)} For rows of your own, give a "
            "file whose name ends in .yaml."
        )
    content = read_yaml(layout.PARAMS)
    params = parse_params(content)
    if corpus is not None and corpus not in params.sections:
        raise TurnpathError(
            f"--corpus {corpus}: no such corpus. {suggest(corpus, params.sections)}"
        )
    if is_file:
        file = TableFile(Path(typed), content)
        table, name = file.read(), file.name()
    else:
        table, name = TABLES[typed.lower()], typed.lower()
    paths = _model_paths(name, table, params, corpus)
    name += "" if paths.is_main else f".{paths.corpus}"
    if seeds is None:
        return Request(name, table, params, paths)
    if table.measures == "graphs":
        raise TurnpathError(f"--seeds: {name} trains nothing, so it has no seeds. Leave it out.")
    if any(table.seed_key in table.changes(row, paths.corpus) for row in table.rows):
        raise TurnpathError(f"--seeds: {typed} sets {table.seed_key} itself. Leave out one.")
    return Request(name, table, params, paths, _seeds(seeds, dotted_values(params)[table.seed_key]))


def _model_paths(name: str, table: Table, params: Params, chosen: str | None) -> layout.ModelPaths:
    feeding, model = params.feeding(table.model), table.model.upper()
    if chosen and chosen not in feeding:
        others = f"Choose from: {', '.join(feeding)}." if feeding else "No corpus here can."
        raise TurnpathError(f"--corpus {chosen}: it can't feed {model}, as {name} needs. {others}")
    listed = "graphs" if table.measures == "graphs" else table.model
    usable = [corpus for corpus in feeding if corpus in getattr(params.corpora, listed)]
    corpus = chosen or next(iter(usable or feeding), "a corpus")
    if corpus not in usable:
        raise TurnpathError(
            f"params.yaml: {name} is built on {corpus}, which corpora.{listed} lacks. Add it there."
        )
    return params.paths(corpus, table.model)


def _seeds(typed: str, first: int) -> Sequence[int]:
    numbers = typed.replace(",", " ").split()
    seeds: Sequence[int] = ()
    if all(number.isdecimal() and len(number) < 10 for number in numbers):
        is_count = len(numbers) == 1 and "," not in typed
        seeds = range(first, first + int(numbers[0])) if is_count else list(map(int, numbers))
    if not 0 < len(seeds) <= MAX_SEEDS or len(set(seeds)) < len(seeds):
        raise TurnpathError(
            f"--seeds {typed}: give how many, from 1 to {MAX_SEEDS}, or list different ones, as "
            "in 0,1,2."
        )
    return seeds


def shown_rows(request: Request, asked: Sequence[str]) -> list[str]:
    """Give the rows asked for and those that they are compared with, in the table's order."""
    table = request.table
    for row in asked:
        if row not in table.rows:
            is_seed = request.seeds and row.isdecimal()
            hint = "Separate seeds by commas." if is_seed else suggest(row, table.rows)
            raise TurnpathError(f"Table {request.name} has no row '{row}'. {hint}")
    wanted = set(asked or table.rows)
    while missing := set(filter(None, map(table.baseline, wanted))) - wanted:
        wanted |= missing
    return [row for row in table.rows if row in wanted]


def plan_runs(request: Request, rows: Sequence[str]) -> list[Run]:
    """Give the runs seed by seed, so that an interrupted table has whole seeds."""
    table, content, runs = request.table, read_yaml(layout.PARAMS), []
    needed = {*rows, *(member for row in rows for member in table.rows[row].members)}
    before = dotted_values(request.params.for_corpus(request.paths.corpus))
    seeds: Sequence[int | None] = request.seeds or (None,)
    for seed in seeds:
        for row in filter(needed.__contains__, table.rows):
            changes = table.changes(row, request.paths.corpus)
            changes |= {} if seed is None else {table.seed_key: seed}
            params = changed_params(content, changes, Path(f"params.yaml with row {row}"))
            # Even a default, once written into params.yaml, would make DVC run a stage again.
            in_force = dotted_values(params.for_corpus(request.paths.corpus))
            differing = {key: x for key, x in in_force.items() if x != before[key]}
            _require_paths(row, params, differing)
            suffix = "" if seed in (None, before[table.seed_key]) else f".seed{seed}"
            runs.append(Run(row, suffix, params, differing | paths_from_anywhere(params)))
    return runs


def _require_paths(row: str, params: Params, changed: Collection[str]) -> None:
    """Refuse a row's missing file now, and not after the earlier rows have trained."""
    for key, path in params_paths(params).items():
        if key.startswith(tuple(changed)) and not path.exists():
            raise TurnpathError(
                f"Row {row}: {key}: {path} is not found. Give its path from the workspace's root."
            )
