"""The graph steps in order, with all that each depends on. DVC's stages follow from these.

A step's module is imported only when it runs, because its libraries take seconds to load.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pdc.graph.settings import GraphSettings


@dataclass(frozen=True)
class Step:
    module: str
    function: str
    """Takes the tables that the step reads, by name, and `settings`. Gives a `StepResult`."""
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    settings: tuple[str, ...]
    """The fields of `GraphSettings` that it reads."""
    packages: tuple[str, ...] = ()
    """Libraries whose version can change its output."""
    models: Callable[[GraphSettings], Sequence[str | None]] = lambda settings: ()
    """Gives the names or paths of the models and vectors that it loads."""
    reuses: tuple[str, ...] = ()
    """Tables that it takes if the same run has built them, and otherwise builds for itself."""


STEPS = {
    "tokens": Step(
        "pdc.graph.parsing",
        "parse_turns",
        reads=("turns",),
        writes=("tokens",),
        settings=("spacy_model",),
        packages=("spacy",),
        models=lambda s: [s.spacy_model],
    ),
    "mentions": Step(
        "pdc.coreference.mentions",
        "resolve_pronouns",
        reads=("turns", "tokens"),
        writes=("mentions",),
        settings=("resolver", "min_confidence", "spacy_model"),
        packages=("coreferee", "gensim", "spacy"),
        models=lambda s: [s.spacy_model, "coreferee-model-en" if s.resolver == "neural" else None],
    ),
    "subnodes": Step(
        "pdc.graph.subnodes",
        "find_subnodes",
        reads=("tokens", "mentions"),
        writes=("subnodes",),
        settings=("semantics", "stop_words"),
    ),
    "links": Step(
        "pdc.graph.links",
        "link_subnodes",
        reads=("turns", "tokens", "mentions", "subnodes"),
        writes=("links", "edges"),
        settings=(
            *("spacy_model", "vectors", "threshold", "semantics", "global_threshold"),
            *("encoder", "encoder_threshold", "max_links", "edge_rule"),
        ),
        packages=("gensim",),
        models=lambda s: [s.encoder or s.vectors or s.spacy_model],
    ),
    "relevance": Step(
        "pdc.relevance.table",
        "rank_turns",
        reads=("turns", "tokens", "mentions", "subnodes"),
        writes=("relevance",),
        settings=(
            *("spacy_model", "vectors", "threshold", "stop_words"),
            *("max_relevant", "relevance_encoder", "relevance_reranker"),
        ),
        packages=("anyascii", "gensim", "pystemmer"),
        models=lambda s: [s.vectors or s.spacy_model, s.relevance_encoder, s.relevance_reranker],
    ),
    "paths": Step(
        "pdc.graph.paths",
        "find_paths",
        reads=("turns", "links", "edges"),
        writes=("paths",),
        settings=("max_ties", "semantics", "coverage"),
    ),
}
UP_TO_EDGES = ("tokens", "mentions", "subnodes", "links")
UP_TO_PATHS = (*UP_TO_EDGES, "paths")
WEIGHTED_PATHS = replace(
    STEPS["relevance"],
    module="pdc.graph.weighted_paths",
    function="find_weighted_paths",
    reads=(*STEPS["relevance"].reads, "links"),
    writes=("paths",),
    settings=(*STEPS["paths"].settings, *STEPS["relevance"].settings),
    reuses=("relevance",),
)
"""Takes the place of `paths` under `coverage: weighted`."""


def declared_step(name: str, settings: GraphSettings) -> Step:
    return WEIGHTED_PATHS if name == "paths" and settings.is_weighted else STEPS[name]
