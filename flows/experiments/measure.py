"""What the engine needs of each thing that a table can measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from dialogcore.reports.bootstrap import Score, means
from turnpath.flows.experiments.description import Table
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

Figures = dict[str, dict[str, Any]]
"""By part of the data, then by row."""


@dataclass(frozen=True)
class Request:
    """One table, on one corpus of one workspace."""

    name: str
    """The table's, with `.<corpus>` if that is not the first."""
    table: Table
    params: Params
    paths: layout.ModelPaths
    seeds: Sequence[int] = ()
    """Empty for one run of each row, with the seed that its params have."""
    shared: dict[str, Any] = field(default_factory=dict)
    """What a measure works out once, for all rows."""

    def experiment(self, run: "Run") -> str:
        return f"{self.name}-{run.name}"

    def results(self, run: "Run") -> Path:
        return layout.RESULTS / self.name / run.name


@dataclass(frozen=True)
class Run:
    """One row, with one seed."""

    row: str
    suffix: str
    """`.seed<N>`, or nothing for the workspace's own seed."""
    params: Params
    changes: dict[str, Any]
    """Where those differ from the workspace's, by dotted key."""

    @property
    def name(self) -> str:
        return self.row + self.suffix


@dataclass
class Measured:
    """A run's outcome on one part of the data."""

    scores: dict[str, Any]
    statistics: np.ndarray | None = None
    """Sufficient statistics [groups, k], if the scores are to have intervals."""
    names: Sequence[str] = ()
    score: Score = means
    baselines: Mapping[str, "Measured"] = field(default_factory=dict)
    """Rules to show below the rows, by their titles. They are the same for every run."""


class Measure(Protocol):
    """A module that has these functions."""

    def plan(self, request: Request, run: Run) -> list[str]:
        """Give the stages that a run's experiment builds. It may add to the run's `changes`."""

    def collect(self, request: Request, run: Run) -> Mapping[str, Measured] | None:
        """Copy a finished run's outputs and measure them, by part. Give None if a stage fails."""

    def render(self, request: Request, figures: Figures) -> str:
        """Give the table as Markdown."""
