"""The stages from videos and graph tables to PDC, its answers and their scores."""

import shutil
from pathlib import Path
from typing import Any

from pdc.graph.declarations import UP_TO_PATHS
from turnpath.flows.corpora.description import WithReferences
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.declaration import (
    INFERENCE,
    ITEM,
    TRAINING,
    Conditional,
    Files,
    identities,
    own_keys,
    stage,
    stm_sources,
    tables,
    training_outputs,
)
from turnpath.flows.stages.graphs import running_steps
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

RERANKER_MODULE = "stm.inference.ranking"
_PROPAGATION = ("pdc.model.graph_propagation", "pdc.model.path_propagation")
_SCORING = ("pycocoevalcap",)


def _video_encoders(params: Params) -> list[Any]:
    return [stream.get("checksum") for stream in params.video.stored().values()]


def _pdc_sources(params: Params) -> list[Any]:
    return identities(params.pdc.model.pretrained, params.pdc.training.start_from)


def _java(params: Params) -> list[Any]:
    return ["java" if shutil.which("java") else "no java"]


_ANSWERS = {"loads": lambda params: [RERANKER_MODULE] if params.corpora.reranker else []}
_ANSWERS_AND_SCORES = {"packages": (*INFERENCE, *_SCORING), "installed": _java, **_ANSWERS}


@stage(model="pdc", packages=("av", *INFERENCE), installed=_video_encoders)
def _features(job: Job) -> Files | None:
    if (name := job.corpus_name) not in job.params.with_videos():
        return None
    deps = [layout.video_digests(name), job.tables / "dialogues"]
    return Files(deps, ["video"], [layout.video_features(name)])


@stage(model="pdc")
def _read_features(job: Job) -> Files:
    name = job.corpus_name
    made = [layout.video_features(name)] if name in job.params.with_videos() else []
    return Files([layout.feature_digests(name), *made], outs=[job.pdc.features])


@stage(model="pdc", is_flow=False)
def _digest_pdc_data(job: Job) -> Files:
    # PDC's stages depend on these digests, and so on just the tables and splits that they read.
    at, no_graph = job.pdc, dict.fromkeys(_PROPAGATION, "false")
    keys = ["pdc.model.paths", "pdc.model.retrieval", *_PROPAGATION]
    retrieving = [{"pdc.model.retrieval": "true"}]
    ranking = [{"pdc.model.paths": rule} for rule in ("relevance", "selected")]
    if job.corpus.retrieval:
        keys.append("pdc.model.decoder")
        retrieving.append({"pdc.model.decoder": "pretrained"})
        ranking = [{"pdc.model.path_propagation": "true"}]
    return Files(
        deps=[job.inputs, at.features, *tables(job.tables, "dialogues turns")],
        params=[*own_keys(job, "train", "valid", "tests"), *keys],
        outs=[at.text_digest, at.training_digest, at.test_digest],
        conditional_deps=[
            Conditional(job.tables / "edges", no_graph, is_needed=False),
            Conditional(job.tables / "paths", no_graph, is_needed=False),
            *(
                Conditional(table, own, is_needed=True)
                for table in tables(job.tables, "edges paths relevance")
                for own in retrieving
            ),
            *(Conditional(job.tables / "relevance", own, is_needed=True) for own in ranking),
        ],
    )


@stage(model="pdc", packages=TRAINING, installed=_pdc_sources)
def _train_pdc(job: Job) -> Files:
    at, keys = job.pdc, [*own_keys(job, "train", "valid"), "pdc.model", "pdc.training"]
    outputs = training_outputs(at.model, at.training_metrics)
    return Files([at.text_digest, at.training_digest], keys, **outputs)


@stage(
    model="pdc",
    corpora="reranker",
    is_main_only=True,
    packages=("gensim", *TRAINING),
    installed=stm_sources,
)
def _train_reranker(job: Job) -> Files:
    # Its digest lands in `inference_inputs`, so answering waits for it only if it exists.
    keys = [*own_keys(job, "train", "valid"), "pdc.model.captions", "pdc.training.held_out_share"]
    model, metrics, digest = job.pdc.reranker
    return Files([job.pdc.text_digest], [*keys, "stm"], **training_outputs(model, metrics, digest))


def _answering(job: Job) -> list[Path]:
    return [job.pdc.features, job.pdc.model, job.pdc.inference_inputs]


@stage(model="pdc", **_ANSWERS_AND_SCORES)
def _validate_pdc(job: Job) -> Files:
    # Any model's paths are scored against the graph's true ones.
    at, graph = job.pdc, tables(job.tables, "links edges paths")
    return Files(
        deps=[*_answering(job), at.text_digest, at.training_digest, *graph],
        params=[*own_keys(job, "train", "valid"), "pdc.search"],
        outs=[at.validation_result],
        metrics=[at.validation_scores],
    )


@stage(model="pdc", splits=["tests"], packages=INFERENCE, **_ANSWERS)
def _answer(job: Job) -> Files:
    return Files(_answering(job), ["pdc.search"], [job.pdc.result(job.item)])


@stage(model="pdc", splits=["references", "tests"], packages=("gensim", *_SCORING), installed=_java)
def _score_answers(job: Job) -> Files:
    at, split = job.pdc, job.item
    if isinstance(job.corpus, WithReferences):
        keys = own_keys(job, f"references.{split}.protocol")
        return Files([at.result(split), "${item.file}"], keys, metrics=[at.scores(split)])
    return Files([at.result(split), at.text_digest, at.test_digest], metrics=[at.scores(split)])


# These two read test answers. No other stage reads what they write.
@stage(model="pdc", splits=["oracle"], is_main_only=True, **running_steps(UP_TO_PATHS))
def _oracle_paths(job: Job) -> Files:
    own = (place(job.corpus_name) for place in (layout.stop_words, layout.weighted_paths))
    return Files([*own, job.tables / "turns", ITEM], ["graph"], [layout.ORACLE_TABLES / job.item])


@stage(model="pdc", splits=["oracle"], is_main_only=True, **_ANSWERS_AND_SCORES)
def _answer_oracle(job: Job) -> Files:
    return Files(
        deps=[*_answering(job), layout.ORACLE_TABLES / job.item, ITEM],
        params=["pdc.search", *own_keys(job, f"references.{job.item}.protocol")],
        outs=[job.pdc.result(job.item, oracle=True)],
        metrics=[job.pdc.scores(job.item, oracle=True)],
    )
