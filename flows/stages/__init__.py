"""The stages of dvc.yaml. Each module has a function `run`, which becomes its Prefect flow."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    module: str
    loads_later: tuple[str, ...] = ()
    """Modules that the flow imports only as it runs."""
    packages: tuple[str, ...] = ()
    """Libraries whose version can change the stage's output."""


_GRAPH = "turnpath.flows.stages.graph"
_GRAPH_MODULES = tuple(
    f"pdc.graph.{name}"
    for name in ("parsing", "coreference.mentions", "subnodes", "links", "contextual")
)
_PDC_PACKAGES = ("torch", "transformers")
_STM_PACKAGES = ("gensim", "lightning", "torch", "transformers")

STAGES = {
    "read-avsd": Stage("turnpath.flows.stages.read_avsd"),
    "read-features": Stage("turnpath.flows.stages.read_features"),
    "read-noesis": Stage("turnpath.flows.stages.read_noesis"),
    "turns": Stage("turnpath.flows.stages.turns"),
    "tokens": Stage(_GRAPH, ("pdc.graph.parsing",), ("spacy",)),
    "mentions": Stage(_GRAPH, ("pdc.graph.coreference.mentions",), ("coreferee", "spacy")),
    "subnodes": Stage(_GRAPH, ("pdc.graph.subnodes",)),
    "links": Stage(_GRAPH, ("pdc.graph.links", "pdc.graph.contextual"), ("gensim",)),
    "paths": Stage(_GRAPH, ("pdc.graph.paths",)),
    "statistics": Stage("turnpath.flows.stages.statistics"),
    "train-pdc": Stage("turnpath.flows.stages.train_pdc", packages=("lightning", *_PDC_PACKAGES)),
    "train-reranker": Stage("turnpath.flows.stages.train_reranker", packages=_STM_PACKAGES),
    "validate-pdc": Stage(
        "turnpath.flows.stages.validate_pdc", packages=(*_PDC_PACKAGES, "pycocoevalcap")
    ),
    "answer": Stage("turnpath.flows.stages.answer", packages=_PDC_PACKAGES),
    "score-answers": Stage("turnpath.flows.stages.score_answers", packages=("pycocoevalcap",)),
    "oracle-paths": Stage(
        "turnpath.flows.stages.oracle_paths",
        (*_GRAPH_MODULES, "pdc.graph.paths"),
        ("coreferee", "gensim", "spacy"),
    ),
    "answer-oracle": Stage(
        "turnpath.flows.stages.answer_oracle", packages=(*_PDC_PACKAGES, "pycocoevalcap")
    ),
    "candidates": Stage("turnpath.flows.stages.candidates"),
    "conversations": Stage("turnpath.flows.stages.conversations"),
    "check-answers": Stage("turnpath.flows.stages.check_answers"),
    "train-stm": Stage("turnpath.flows.stages.train_stm", packages=_STM_PACKAGES),
    "rank": Stage("turnpath.flows.stages.rank", packages=("torch", "transformers")),
    "score-ranking": Stage("turnpath.flows.stages.score_ranking"),
    # Not in dvc.yaml: `turnpath table` writes a pipeline of these.
    "stm-row": Stage("turnpath.flows.stages.stm_row", packages=_STM_PACKAGES),
}
