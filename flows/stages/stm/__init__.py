"""The stages from turns to STM's examples, the model, its rankings and their scores."""

from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.corpus import pools
from turnpath.flows.stages.declaration import (
    INFERENCE,
    ITEM,
    TRAINING,
    Conditional,
    Files,
    own_keys,
    stage,
    stm_sources,
    tables,
    training_outputs,
)
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

_TURNS = "dialogues turns"
_EXAMPLES = f"{_TURNS} candidates options"


@stage(model="stm")
def _candidates(job: Job) -> Files:
    turns, metrics = tables(job.tables, _TURNS), [job.metrics()]
    if job.stm.is_mined:
        outs = tables(job.stm.tables, f"README.md {_EXAMPLES} answers")
        return Files(turns, own_keys(job, "train", "candidates"), outs, metrics)
    outs = tables(job.tables, "README.md candidates options")
    return Files([job.inputs, *turns], own_keys(job, "files"), outs, metrics)


@stage(model="stm", is_main_only=True, graphs=Params.graphs_with_conversations)
def _conversations(job: Job) -> Files:
    outs = tables(layout.CONVERSATIONS, _TURNS)
    return Files(tables(job.stm.tables, _TURNS), outs=outs, metrics=[job.metrics()])


@stage(model="stm", is_flow=False)
def _digest_stm_data(job: Job) -> Files:
    at, off = job.stm, {"stm.model.linked_turns": "0"}
    graph = tables(layout.CONVERSATIONS, "edges paths") if at.is_main else []
    return Files(
        deps=tables(at.tables, _EXAMPLES),
        params=[*own_keys(job, "train", "valid", "tests"), *off],
        outs=[at.training_digest, at.test_digest],
        conditional_deps=[Conditional(table, off, is_needed=False) for table in graph],
    )


@stage(model="stm", packages=("gensim", *TRAINING), installed=stm_sources)
def _train_stm(job: Job) -> Files:
    at, keys = job.stm, [*own_keys(job, "train", "valid"), "stm"]
    return Files([at.training_digest], keys, **training_outputs(at.model, at.training_metrics))


@stage(model="stm", splits=["tests"], packages=INFERENCE, installed=pools)
def _rank(job: Job) -> Files:
    keys = [] if job.stm.is_mined else own_keys(job, "text_ids")
    return Files([job.stm.model, job.stm.test_digest], keys, [job.stm.result(job.item)])


@stage(model="stm", splits=["answers", "tests"], packages=["torch"])
def _score_ranking(job: Job) -> Files:
    result, scores = job.stm.result(job.item), [job.stm.scores(job.item)]
    if not job.stm.is_mined:
        return Files([result, ITEM], metrics=scores)
    examples = tables(job.stm.tables, f"{_EXAMPLES} answers")
    return Files([result, *examples], own_keys(job, "train"), metrics=scores)


@stage(model="stm", packages=INFERENCE, installed=pools)
def _rank_ensemble(job: Job) -> None:
    """It is not in dvc.yaml: `turnpath table` runs it."""
