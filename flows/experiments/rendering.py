"""One part of a comparison table as Markdown."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dialogcore.reports.markdown import markdown_table, with_interval
from turnpath.flows.experiments.tables import Table

Column = Callable[[Mapping[str, Any]], str]
"""From a row's figures to its cell."""


def render_rows(
    table: Table, rows: Mapping[str, Any], columns: Mapping[str, Column], gaps: Sequence[str]
) -> str:
    """Give a line for each row: its title, the columns, and its paired gap in each of `gaps`."""
    compared = {row for row in rows if table.baseline(row) not in (None, row)}
    gaps = gaps if compared else ()
    lines = [["row", *columns, *(f"{name} gap" for name in gaps)]]
    for row, own in rows.items():
        differences = (
            with_interval(own["gaps"][n], own["gap_intervals"][n], "+") if row in compared else ""
            for n in gaps
        )
        lines.append(
            [table.rows[row].title, *(cell(own) for cell in columns.values()), *differences]
        )
    return markdown_table(lines)
