"""The settings of graph building, and what each step hands back."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self, get_args

from dialogcore.errors import require_between
from dialogcore.plugins import EDGE_RULES
from dialogcore.text.stop_words import AVSD_STOP_WORDS

# Rounding keeps the last bits of a matrix product, which vary with its shape, out of the tables.
SIMILARITY_DECIMALS = 4

Coverage = Literal["count", "weighted"]

EDGE_RULES.add_own(similar="pdc.graph.links:similar_edges")


@dataclass(frozen=True)
class GraphSettings:
    """How graphs are built. Each field is also a flag, whose help is the field's docstring."""

    spacy_model: str = "en_core_web_lg"
    resolver: Literal["ranker", "rules", "neural"] = "ranker"
    vectors: str | None = None
    """A word2vec or GloVe file."""
    threshold: float = 0.75
    """The least cosine that links."""
    max_ties: int = 64
    semantics: Literal["compositional", "global", "full"] = "compositional"
    global_threshold: float = 0.9
    encoder: str | None = None
    """Compare sub-nodes in context, by this."""
    encoder_threshold: float = 0.5
    min_confidence: float = 0.25
    """Less certain pronouns stay unresolved."""
    stop_words: tuple[str, ...] | None = None
    """Lemmas that make no sub-node, separated by commas. Default: the corpus's."""
    max_relevant: int = 10
    """Rows of `relevance` for each turn."""
    relevance_encoder: str | None = None
    """A sentence encoder for `relevance`."""
    max_links: int | None = 64
    """The most links that a sub-node of a long dialogue keeps.

    The limit applies to the turns after the turn of this number. None keeps all.
    """
    edge_rule: str = "similar"
    """The registered rule that chooses the edges."""
    relevance_reranker: str | None = None
    """A cross-encoder that reorders the 20 best turns of `relevance`."""
    coverage: Coverage | None = None
    """The rule for true paths. Default: count, the paper's, for AVSD, and else weighted."""

    def __post_init__(self) -> None:
        for name in ("threshold", "global_threshold", "encoder_threshold", "min_confidence"):
            require_between(name, getattr(self, name), 0, 1)
        for name in ("resolver", "semantics"):
            if getattr(self, name) not in (choices := get_args(self.__annotations__[name])):
                raise ValueError(f"{name} must be one of {', '.join(choices)}")
        if self.coverage not in (None, *get_args(Coverage)):
            raise ValueError("coverage must be one of count, weighted")
        require_between("max_relevant", self.max_relevant, 1, 1000)
        require_between("max_ties", self.max_ties, 64)
        if self.max_links is not None:
            require_between("max_links", self.max_links, 1)
        if isinstance(self.stop_words, str):
            raise ValueError("stop_words must be a list of words, not one string")
        if self.stop_words is not None:
            # JSON and YAML give a list, and settings must be hashable.
            words = {word.strip().lower() for word in self.stop_words} - {""}
            object.__setattr__(self, "stop_words", tuple(sorted(words)))
        if self.encoder and self.semantics == "global":
            raise ValueError("encoder compares phrases, which global graphs lack. Unset it")

    @property
    def is_weighted(self) -> bool:
        return self.coverage != "count"

    def with_defaults(self, stop_words: tuple[str, ...], coverage: Coverage) -> Self:
        """Give the settings with a corpus's own values for those that are not set."""
        stop_words = stop_words if self.stop_words is None else self.stop_words
        return replace(self, stop_words=stop_words, coverage=self.coverage or coverage)

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        """Give the settings in the record of a table or a model, which holds versions too."""
        # Format 1 stores no stop words, and used AVSD's in every corpus. Format 2 has no coverage.
        stored = {"stop_words": AVSD_STOP_WORDS, "coverage": "count"} | stored
        return cls(**{key.name: stored[key.name] for key in fields(cls) if key.name in stored})


@dataclass
class StepResult:
    tables: dict[str, Any]
    """Arrow tables by name."""
    counts: Counter[str] = field(default_factory=Counter)
    """What was left out and why. Counts add up across shards."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings that this step used, for the tables' metadata."""
