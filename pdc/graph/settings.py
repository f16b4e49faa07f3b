"""The settings of graph building, and what each step hands back."""

from collections import Counter
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, Literal

from dialogcore.errors import require_between


@dataclass(frozen=True)
class GraphSettings:
    spacy_model: str = "en_core_web_lg"
    resolver: Literal["auto", "rules", "neural"] = "auto"
    vectors: str | None = None
    threshold: float = 0.75
    max_ties: int = 64

    def __post_init__(self) -> None:
        require_between("threshold", self.threshold, 0, 1)
        require_between("max_ties", self.max_ties, 64)

    def chosen_resolver(self) -> str:
        if self.resolver != "auto":
            return self.resolver
        return "neural" if find_spec("coreferee_model_en") else "rules"


@dataclass
class StepResult:
    tables: dict[str, Any]
    """Arrow tables by name."""
    counts: Counter[str] = field(default_factory=Counter)
    """What was left out and why. Counts add up across shards."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings that this step used, for the tables' metadata."""
