"""The stages of dvc.yaml. Each module has a function `run(job)`, which becomes its Prefect flow."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dialogcore.runtime.sources import source_identity
from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.workspace.params import Params

_STEP_MODULES = {
    "tokens": "pdc.graph.parsing",
    "mentions": "pdc.coreference.mentions",
    "subnodes": "pdc.graph.subnodes",
    "links": "pdc.graph.links",
    "paths": "pdc.graph.paths",
    "relevance": "pdc.relevance.table",
}
RERANKER_MODULE = "stm.inference.reranking"
LOADED_ON_DEMAND = {*_STEP_MODULES.values(), RERANKER_MODULE}
"""Modules that are loaded by name, and only by the stages that list them under `loads`."""


@dataclass(frozen=True)
class Stage:
    name: str
    """Of its module in this package."""
    packages: Sequence[str] = ()
    """Libraries whose version can change its output."""
    installed: Callable[[Params], list[Any]] = lambda params: []
    """Gives the identities of the models and programs that it uses."""
    loads: Callable[[Params], list[str]] = lambda params: []
    builds_graphs: bool = False
    is_flow: bool = True
    """False for a stage that only decides what is stale, and so must be quick."""

    @property
    def module(self) -> str:
        return f"{__name__}.{self.name}"


def _identities(*sources: str | None) -> list[Any]:
    return [source_identity(source) for source in sources if source]


def _graph_models(step: str, params: Params) -> list[Any]:
    graph, vectors = params.graph, params.graph.vectors or params.graph.spacy_model
    neural_weights = "coreferee-model-en" if graph.resolver == "neural" else None
    return {
        "tokens": _identities(graph.spacy_model),
        "mentions": _identities(graph.spacy_model, neural_weights),
        "links": _identities(graph.encoder or vectors),
        "relevance": _identities(vectors, graph.relevance_encoder),
    }.get(step, [])


def _graph_stage(name: str, steps: Sequence[str], packages: Sequence[str]) -> Stage:
    return Stage(
        name,
        packages,
        installed=lambda params: [_graph_models(step, params) for step in steps],
        loads=lambda params: [_STEP_MODULES[step] for step in steps],
        builds_graphs=True,
    )


def _pdc_sources(params: Params) -> list[Any]:
    return _identities(params.pdc.model.pretrained, params.pdc.training.start_from)


def _stm_sources(params: Params) -> list[Any]:
    stm = params.stm
    pretrained = stm.model.pretrained, stm.model.language_model
    return _identities(stm.vectors, *pretrained, stm.training.start_from)


def _pools(params: Params) -> list[Any]:
    """DVC has no optional dependency, so a fingerprint stands for a pool's file."""
    corpora = (c for c in params.sections.values() if isinstance(c, WithCandidates))
    return [[source_identity(str(c.pool)), c.shortlist] for c in corpora if c.pool]


def _video_encoders(params: Params) -> list[Any]:
    return [stream.get("checksum") for stream in params.video.stored().values()]


def _java(params: Params) -> list[Any]:
    return ["java" if shutil.which("java") else "no java"]


def _reranker(params: Params) -> list[str]:
    return [RERANKER_MODULE] if params.corpora.reranker else []


_INFERENCE = ("torch", "transformers")
_TRAINING = ("lightning", *_INFERENCE)
_SCORING = ("pycocoevalcap",)

STAGES = {
    "read": Stage("read", installed=_pools),
    "features": Stage("features", ("av", *_INFERENCE), _video_encoders),
    "read-features": Stage("read_features"),
    "check-references": Stage("check_references"),
    "check-answers": Stage("check_answers", installed=_pools),
    "turns": Stage("turns"),
    "tokens": _graph_stage("graph", ["tokens"], ["spacy"]),
    "mentions": _graph_stage("graph", ["mentions"], ["coreferee", "gensim", "spacy"]),
    "subnodes": _graph_stage("graph", ["subnodes"], []),
    "links": _graph_stage("graph", ["links"], ["gensim"]),
    "paths": _graph_stage("graph", ["paths"], []),
    "relevance": _graph_stage("graph", ["relevance"], ["gensim"]),
    "statistics": Stage("statistics"),
    "digest-pdc-data": Stage("digest_pdc_data", is_flow=False),
    "train-pdc": Stage("train_pdc", _TRAINING, _pdc_sources),
    "train-reranker": Stage("train_reranker", ("gensim", *_TRAINING), _stm_sources),
    "validate-pdc": Stage("validate_pdc", (*_INFERENCE, *_SCORING), _java, _reranker),
    "answer": Stage("answer", _INFERENCE, loads=_reranker),
    "score-answers": Stage("score_answers", _SCORING, _java),
    "score-held-out-answers": Stage("score_held_out_answers", ("gensim", *_SCORING), _java),
    "oracle-paths": _graph_stage(
        "oracle_paths", list(_STEP_MODULES)[:-1], ["coreferee", "gensim", "spacy"]
    ),
    "answer-oracle": Stage("answer_oracle", (*_INFERENCE, *_SCORING), _java, _reranker),
    "candidates": Stage("candidates"),
    "mine-examples": Stage("mine_examples"),
    "conversations": Stage("conversations"),
    "digest-stm-data": Stage("digest_stm_data", is_flow=False),
    "train-stm": Stage("train_stm", ("gensim", *_TRAINING), _stm_sources),
    "rank": Stage("rank", _INFERENCE, _pools),
    "score-ranking": Stage("score_ranking"),
    "score-mined-ranking": Stage("score_mined_ranking", ["torch"]),
    # Not in dvc.yaml: `turnpath table` runs it.
    "stm-row": Stage("stm_row", ("gensim", *_TRAINING), _stm_sources),
}
