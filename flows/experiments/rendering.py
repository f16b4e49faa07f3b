"""One part of a comparison table as Markdown."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dialogcore.reports.markdown import literal, markdown_table, with_interval
from turnpath.flows.experiments.description import Table

Column = Callable[[Mapping[str, Any]], str]
"""From a row's figures to its cell."""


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
