"""A test split answered along its oracle paths, and scored, apart from the real results."""

from dialogcore.errors import TurnpathError
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.pdc.answer import answer_split
from turnpath.flows.stages.pdc.score_answers import score_split
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    if not job.params.pdc.model.path_propagation:
        raise TurnpathError(
            f"params.yaml: {job.corpus_name}.oracle needs a model that follows paths. Empty it, or "
            "switch pdc.model.path_propagation on."
        )
    answer_split(job, job.pdc.result(job.item, oracle=True), layout.ORACLE_TABLES / job.item)
    score_split(job, oracle=True)
