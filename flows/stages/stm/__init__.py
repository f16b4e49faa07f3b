"""The stages from turns to STM's examples, the model, its rankings and their scores."""

from pathlib import Path

from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.corpus import pools
from turnpath.flows.stages.declaration import (
    INFERENCE,
    ITEM,
    TRAINING,
    Files,
    own_keys,
    stage,
    stm_sources,
    tables,
    training_outputs,
)
from turnpath.flows.workspace import layout

_TURNS = "dialogues turns"
_EXAMPLES = f"{_TURNS} candidates options"


def _examples(job: Job) -> list[Path]:
    graphs = [layout.CONVERSATIONS] if job.stm.is_main else []
    return [*tables(job.stm.tables, _EXAMPLES), *graphs]


@stage(model="stm")
def _candidates(job: Job) -> Files | None:
    if job.stm.is_mined:
        return None
    return Files(
        deps=[job.inputs, *tables(job.tables, _TURNS)],
        params=own_keys(job, "files"),
        outs=tables(job.tables, "README.md candidates options"),
        metrics=[job.metrics()],
    )


@stage(model="stm", dvc_name="candidates")
def _mine_examples(job: Job) -> Files | None:
    if not job.stm.is_mined:
        return None
    return Files(
        deps=tables(job.tables, _TURNS),
        params=own_keys(job, "train", "candidates"),
        outs=tables(job.stm.tables, f"README.md {_EXAMPLES} answers"),
        metrics=[job.metrics("candidates")],
    )


@stage(model="stm")
def _conversations(job: Job) -> Files | None:
    if not job.stm.is_main:
        return None
    outs = tables(layout.CONVERSATIONS, _TURNS)
    return Files(tables(job.stm.tables, _TURNS), outs=outs, metrics=[job.metrics()])


@stage(model="stm", is_flow=False)
def _digest_stm_data(job: Job) -> Files:
    keys = [*own_keys(job, "train", "valid"), "stm.model.linked_turns"]
    return Files(_examples(job), keys, [job.stm.data_digest])


@stage(model="stm", packages=("gensim", *TRAINING), installed=stm_sources)
def _train_stm(job: Job) -> Files:
    at, keys = job.stm, [*own_keys(job, "train", "valid"), "stm"]
    return Files([at.data_digest], keys, **training_outputs(at.model, at.training_metrics))


@stage(model="stm", splits="tests", packages=INFERENCE, installed=pools)
def _rank(job: Job) -> Files:
    keys = [] if job.stm.is_mined else own_keys(job, "text_ids")
    return Files([job.stm.model, *_examples(job)], keys, [job.stm.result(job.item)])


@stage(model="stm", splits="answers")
def _score_ranking(job: Job) -> Files | None:
    if job.stm.is_mined:
        return None
    return Files([job.stm.result(job.item), ITEM], metrics=[job.stm.scores(job.item)])


@stage(model="stm", splits="tests", dvc_name="score-ranking", packages=["torch"])
def _score_mined_ranking(job: Job) -> Files | None:
    if not job.stm.is_mined:
        return None
    read = [*tables(job.stm.tables, f"{_EXAMPLES} answers"), *tables(job.tables, _TURNS)]
    scores = [job.stm.scores(job.item)]
    return Files([job.stm.result(job.item), *read], own_keys(job, "train"), metrics=scores)


@stage(model="stm", packages=INFERENCE, installed=pools)
def _rank_ensemble(job: Job) -> None:
    """It is not in dvc.yaml: `turnpath table` runs it."""
