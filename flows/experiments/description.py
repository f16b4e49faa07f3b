"""What a comparison table is, the runs that build it, and what is measured on each run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from dialogcore.reports.bootstrap import Score, means
from turnpath.flows.corpora.description import Corpus
from turnpath.flows.experiments.dvc_experiments import Outputs
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

CORPUS = "<corpus>"
"""In a list of corpora, stands for the one that the table is built on."""
Measures = Literal["answers", "answers_by_history", "evidence", "rankings", "graphs"]
"""Each is a module of this package."""
Figures = dict[str, dict[str, Any]]
"""By part of the data, then by row."""


@dataclass(frozen=True)
class Row:
    title: str
    changes: dict[str, Any] = field(default_factory=dict)
    against: str | None = None
    """The row that its gaps are measured from, unless the table has one for all."""
    oracle: bool = False
    """Whether PDC follows oracle paths on the test sets."""
    members: tuple[str, ...] = ()
    """The rows whose trained STM models it joins into an ensemble."""


@dataclass(frozen=True)
class Table:
    measures: Measures
    method: dict[str, Any]
    """What every row starts from, whatever the workspace has in these keys."""
    rows: dict[str, Row]
    against: str | None = None
    """A row that is always built, and that the others' gaps are measured from."""
    long_contexts: int | None = None
    """Contexts of more turns than this are also scored apart."""
    also_against: tuple[str, ...] = ()
    """Further rows to measure gaps from, where they are built."""

    @property
    def model(self) -> Literal["pdc", "stm"]:
        return "stm" if self.measures == "rankings" else "pdc"

    @property
    def seed_key(self) -> str:
        return f"{self.model}.training.seed"

    def changes(self, row: str, corpus: str) -> dict[str, Any]:
        changes = self.method | self.rows[row].changes
        return {key: [corpus] if value == [CORPUS] else value for key, value in changes.items()}

    def baseline(self, row: str) -> str | None:
        return (row in self.rows and self.rows[row].against) or self.against

    def share_models(self, first: str, second: str) -> bool:
        """Say whether two rows differ only in how they use a trained model."""
        one, other = (self.rows[row] for row in (first, second))
        changes = self.method | one.changes, self.method | other.changes
        keys = {*changes[0], *changes[1]}
        differing = (key for key in keys if changes[0].get(key, ...) != changes[1].get(key, ...))
        return one.members == other.members and all(
            key.startswith(("pdc.search.", "corpora.reranker")) for key in differing
        )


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

    @property
    def corpus(self) -> Corpus:
        return self.params.sections[self.paths.corpus]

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

    def collect(self, request: Request, run: Run, outputs: Outputs) -> Mapping[str, Measured]:
        """Copy a finished run's outputs, and measure them on each part of the data."""

    def render(self, request: Request, figures: Figures) -> str:
        """Give the table as Markdown."""
