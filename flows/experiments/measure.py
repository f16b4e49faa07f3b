"""What the engine needs of each thing that a table can measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from dialogcore.reports.bootstrap import Score, means
from turnpath.flows.experiments.tables import Table
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

Figures = dict[str, dict[str, Any]]
"""By part of the data, then by row."""


@dataclass(frozen=True)
class Request:
    """One table, on one workspace."""

    name: str
    table: Table
    params: Params
    paths: layout.ModelPaths

    def experiment(self, row: str) -> str:
        return f"{self.name}-{row}"

    def results(self, row: str) -> Path:
        return layout.RESULTS / self.name / row


@dataclass
class Measured:
    """A row's outcome on one part of the data."""

    scores: dict[str, Any]
    statistics: np.ndarray | None = None
    """Sufficient statistics [groups, k], if the scores are to have intervals."""
    names: Sequence[str] = ()
    score: Score = means


class Measure(Protocol):
    """A module that has these functions."""

    def plan(self, request: Request, row: str, changes: dict[str, Any]) -> list[str]:
        """Give the stages that a row's experiment builds. It may add to the row's `changes`."""

    def collect(self, request: Request, row: str) -> Mapping[str, Measured] | None:
        """Copy a finished row's outputs and measure them, by part. Give None if a stage fails."""

    def render(self, request: Request, figures: Figures) -> str:
        """Give the table as Markdown."""
