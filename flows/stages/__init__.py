"""The stages of dvc.yaml. Each module has a Prefect flow named `stage_flow`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    module: str
    loads_later: tuple[str, ...] = ()
    """Modules that the flow imports only as it runs."""
    packages: tuple[str, ...] = ()
    """Libraries whose version can change the stage's output."""


_GRAPH = "flows.stages.graph"
_STM_PACKAGES = ("gensim", "lightning", "torch", "transformers")

STAGES = {
    "read-avsd": Stage("flows.stages.read_avsd"),
    "read-noesis": Stage("flows.stages.read_noesis"),
    "turns": Stage("flows.stages.turns"),
    "tokens": Stage(_GRAPH, ("pdc.graph.parsing",), ("spacy",)),
    "mentions": Stage(_GRAPH, ("pdc.graph.mentions",), ("coreferee", "spacy")),
    "subnodes": Stage(_GRAPH, ("pdc.graph.subnodes",)),
    "links": Stage(_GRAPH, ("pdc.graph.links",), ("gensim",)),
    "paths": Stage(_GRAPH, ("pdc.graph.paths",)),
    "statistics": Stage("flows.stages.statistics"),
    "train-pdc": Stage("flows.stages.train_pdc", packages=("lightning", "torch")),
    "answer": Stage("flows.stages.answer", packages=("torch",)),
    "score-answers": Stage("flows.stages.score_answers", packages=("pycocoevalcap",)),
    "candidates": Stage("flows.stages.candidates"),
    "check-answers": Stage("flows.stages.check_answers"),
    "train-stm": Stage("flows.stages.train_stm", packages=_STM_PACKAGES),
    "rank": Stage("flows.stages.rank", packages=("torch", "transformers")),
    "score-ranking": Stage("flows.stages.score_ranking"),
    # Not in dvc.yaml: `turnpath table` writes a pipeline of these.
    "stm-row": Stage("flows.stages.stm_row", packages=_STM_PACKAGES),
}
