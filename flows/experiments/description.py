"""What a comparison table is. A row is a set of changes to the workspace's params."""

from dataclasses import dataclass, field
from typing import Any, Literal

CORPUS = "<corpus>"
"""In a list of corpora, stands for the one that the table is built on."""
Measures = Literal["answers", "answers_by_history", "rankings", "graphs"]
"""Each is a module of this package."""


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
