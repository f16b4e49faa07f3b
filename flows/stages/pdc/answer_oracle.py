"""A test split answered along its oracle paths, and scored, apart from the real results."""

from dialogcore.errors import TurnpathError
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.pdc import answer, score_answers
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    if not job.params.pdc_model(job.corpus_name).has_paths:
        raise TurnpathError(
            f"params.yaml: {job.corpus_name}.oracle needs a model that follows paths. Empty it, or "
            "switch pdc.model.path_propagation on."
        )
    answer.run(job, layout.ORACLE_TABLES / job.item)
    score_answers.run(job, oracle=True)
