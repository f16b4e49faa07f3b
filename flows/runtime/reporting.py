"""What a stage tells the terminal, the Prefect UI and DVC."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from dialogcore.reports.counts import count_title
from dialogcore.storage.files import write_json


def tell(message: str) -> None:
    print(message, flush=True)
    get_run_logger().info("%s", message)


def report_counts(counts: Mapping[str, int], metrics: Path | None = None) -> None:
    tell(", ".join(f"{count_title(name)} {count:,}" for name, count in counts.items()))
    report_figures("counts", counts)
    if metrics:
        write_json(metrics, dict(counts))


def report_figures(title: str, figures: Mapping[str, Any]) -> None:
    """Only the numbers among them."""
    numbers = {name: x for name, x in figures.items() if isinstance(x, int | float)}
    report_table(title, [{"name": name, "value": x} for name, x in numbers.items()])


def report_table(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    rounded = [
        {name: round(cell, 4) if isinstance(cell, float) else cell for name, cell in row.items()}
        for row in rows
    ]
    create_table_artifact(rounded, artifact_key(title))


def artifact_key(title: str) -> str:
    """The UI lists the runs of a stage together under this."""
    return re.sub("[^a-z0-9]+", "-", f"{flow_run.name} {title}".lower())
