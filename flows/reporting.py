"""What a stage tells the terminal, the Prefect UI and DVC."""

from collections.abc import Mapping
from pathlib import Path

from prefect import get_run_logger

from dialogcore.files import write_json


def tell(message: str) -> None:
    print(message, flush=True)
    get_run_logger().info("%s", message)


def report_counts(counts: Mapping[str, int], metrics: Path | None = None) -> None:
    tell(", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items()))
    if metrics:
        write_json(metrics, dict(counts))
