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

RERANKER_MODULE = "stm.inference.reranking"
_SCORING = ("pycocoevalcap",)


def _video_encoders(params: Params) -> list[Any]:
    return [stream.get("checksum") for stream in params.video.stored().values()]


def _pdc_sources(params: Params) -> list[Any]:
    return identities(params.pdc.model.pretrained, params.pdc.training.start_from)


def _java(params: Params) -> list[Any]:
    return ["java" if shutil.which("java") else "no java"]


def _reranker(params: Params) -> list[str]:
    return [RERANKER_MODULE] if params.corpora.reranker else []


_ANSWERS_AND_SCORES = {"packages": (*INFERENCE, *_SCORING), "installed": _java, "loads": _reranker}


def _answering(job: Job) -> list[Path]:
    at = job.pdc
    read = tables(at.tables, "dialogues turns edges relevance")
    return [at.features, at.model, *([layout.RERANKERS] if at.is_main else []), *read]


def _has_oracle(job: Job) -> bool:
    return isinstance(job.corpus, WithReferences) and job.pdc.is_main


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
    """Training depends on this digest of its own splits, so a new test split retrains nothing."""
    return Files(
        deps=[job.inputs, job.pdc.features, *tables(job.tables, "edges paths relevance")],
        params=[*own_keys(job, "train", "valid"), "pdc.model.paths", "pdc.model.path_propagation"],
        outs=[job.pdc.data_digest],
    )


@stage(model="pdc", packages=TRAINING, installed=_pdc_sources)
def _train_pdc(job: Job) -> Files:
    at, keys = job.pdc, [*own_keys(job, "train", "valid"), "pdc.model", "pdc.training"]
    return Files([at.data_digest], keys, **training_outputs(at.model, at.training_metrics))


@stage(model="pdc", corpora="reranker", packages=("gensim", *TRAINING), installed=stm_sources)
def _train_reranker(job: Job) -> Files | None:
    if not job.pdc.is_main:
        return None
    of_pdc = ("pdc.model.captions", "pdc.training.held_out_share")
    outputs = training_outputs(layout.RERANKERS / job.corpus_name, layout.METRICS / "reranker")
    return Files(
        [job.pdc.data_digest], [*own_keys(job, "train", "valid"), *of_pdc, "stm"], **outputs
    )


@stage(model="pdc", **_ANSWERS_AND_SCORES)
def _validate_pdc(job: Job) -> Files:
    return Files(
        deps=[*_answering(job), *tables(job.tables, "links paths")],
        params=[*own_keys(job, "train", "valid"), "pdc.search"],
        outs=[job.pdc.validation_result],
        metrics=[job.pdc.validation_scores],
    )


@stage(model="pdc", splits="tests", packages=INFERENCE, loads=_reranker)
def _answer(job: Job) -> Files:
    keys = [*own_keys(job, "train"), "pdc.search"]
    return Files(_answering(job), keys, [job.pdc.result(job.item)])


@stage(model="pdc", splits="references", packages=_SCORING, installed=_java)
def _score_answers(job: Job) -> Files | None:
    if not isinstance(job.corpus, WithReferences):
        return None
    return Files(
        deps=[job.pdc.result(job.item), "${item.file}"],
        params=own_keys(job, f"references.{job.item}.protocol"),
        metrics=[job.pdc.scores(job.item)],
    )


@stage(
    model="pdc",
    splits="tests",
    dvc_name="score-answers",
    packages=("gensim", *_SCORING),
    installed=_java,
)
def _score_held_out_answers(job: Job) -> Files | None:
    if isinstance(job.corpus, WithReferences):
        return None
    deps = [job.pdc.result(job.item), job.pdc.data_digest, *tables(job.tables, "dialogues turns")]
    return Files(deps, metrics=[job.pdc.scores(job.item)])


# These two read test answers. No other stage reads what they write.
@stage(model="pdc", splits="oracle", **running_steps(UP_TO_PATHS))
def _oracle_paths(job: Job) -> Files | None:
    if not _has_oracle(job):
        return None
    deps: list[Path | str] = [layout.stop_words(job.corpus_name), job.tables / "turns", ITEM]
    return Files(deps, ["graph"], [layout.ORACLE_TABLES / job.item])


@stage(model="pdc", splits="oracle", **_ANSWERS_AND_SCORES)
def _answer_oracle(job: Job) -> Files | None:
    if not _has_oracle(job):
        return None
    return Files(
        deps=[*_answering(job), layout.ORACLE_TABLES / job.item, ITEM],
        params=["pdc.search", *own_keys(job, f"references.{job.item}.protocol")],
        outs=[job.pdc.result(job.item, oracle=True)],
        metrics=[job.pdc.scores(job.item, oracle=True)],
    )
