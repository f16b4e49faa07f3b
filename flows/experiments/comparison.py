"""From the runs' measurements to a table's scores, gaps and intervals, and those as Markdown."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from dialogcore.reports.bootstrap import bootstrap, over_seeds
from dialogcore.reports.markdown import literal, markdown_table, with_interval
from turnpath.flows.experiments.description import Figures, Measured, Request, Table

# Intervals that a stage has put among its scores hold for one seed only.
_OF_ONE_SEED = ("intervals", "baselines")
Column = Callable[[Mapping[str, Any]], str]
"""From a row's figures to its cell."""


def compare(request: Request, measured: Mapping[str, Sequence[Mapping[str, Measured]]]) -> Figures:
    """Give a table's figures from what was `measured` by row, then seed, then part of the data."""
    parts: dict[str, dict[str, list[Measured]]] = {}
    for row, runs in measured.items():
        for part in runs[0]:
            parts.setdefault(part, {})[row] = [run[part] for run in runs]
    table, figures = request.table, Figures()
    for part, rows in parts.items():
        figures[part] = {}
        for row, own in rows.items():
            against = table.baseline(row) or ""
            is_paired = bool(against) and table.share_models(row, against)
            figures[part][row] = _figures(request.seeds, own, rows.get(against), is_paired)
            for other in table.also_against:
                if other in rows and other != row:
                    found = _figures(
                        request.seeds, own, rows[other], table.share_models(row, other)
                    )
                    gaps = {key: found[key] for key in ("gaps", "gap_intervals")}
                    figures[part][row].setdefault("against", {})[other] = gaps
        for title, rule in next(iter(rows.values()))[0].baselines.items():
            figures[part][title] = _figures((), [rule], rows.get(table.against or ""), False)
    return figures


def _figures(
    seeds: Sequence[int], runs: list[Measured], others: list[Measured] | None, is_paired: bool
) -> dict[str, Any]:
    first = runs[0]
    if first.statistics is None:
        return first.scores
    own = np.array([run.statistics for run in runs])
    theirs = np.array([run.statistics for run in others]) if others else None
    if len(runs) == 1 and len(others or ()) < 2:
        found = bootstrap(first.names, own[0], None if theirs is None else theirs[0], first.score)
    else:
        found = over_seeds(first.names, own, theirs, first.score, is_paired)
    if len(runs) == 1:
        return found | {"scores": first.scores}
    by_seed = {str(seed): run.scores for seed, run in zip(seeds, runs, strict=True)}
    return found | {"scores": _mean(list(by_seed.values())), "seeds": by_seed}


def _mean(values: Sequence[Any]) -> Any:
    """Average nested figures. One that a seed lacks is unknown, and a note is the first seed's."""
    first = values[0]
    if any(value is None for value in values):
        return None
    if isinstance(first, dict):
        keys = (key for key in first if key not in _OF_ONE_SEED)
        return {key: _mean([value.get(key) for value in values]) for key in keys}
    return fmean(values) if isinstance(first, int | float) and len(set(values)) > 1 else first


def render_rows(
    table: Table, rows: Mapping[str, Any], columns: Mapping[str, Column], gaps: Sequence[str]
) -> str:
    """Give a line for each row: its title, the columns, and its paired gap in each of `gaps`.

    A key of `rows` that the table lacks is the title of a baseline.
    """
    titles = {row: row for row in rows} | {name: row.title for name, row in table.rows.items()}
    compared = {row for row, own in rows.items() if "gaps" in own and table.baseline(row) != row}
    gaps = gaps if compared else ()
    lines = [["row", *columns, *(f"{name} gap" for name in gaps)]]
    for row, own in rows.items():
        differences = (
            with_interval(own["gaps"][n], own["gap_intervals"][n], "+") if row in compared else ""
            for n in gaps
        )
        cells = (cell(own) for cell in columns.values())
        lines.append([literal(titles[row]), *cells, *differences])
    return markdown_table(lines)


def describe_seeds(seeds: Sequence[int], groups: str) -> str | None:
    """Say what the figures of several seeds are. `groups` names what the examples come in."""
    if len(seeds) < 2:
        return None
    listed = ", ".join(map(str, seeds))
    return f"means of seeds {listed}, with 95% intervals over seeds and {groups}"
