"""An ensemble of an STM table's trained rows, and its ranking of each test split."""

from stm.model.folder import load_models, save_models
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.stm.rank import rank_split
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    """Join and rank. The job's item is TABLE/ROW, and then +MEMBER for each row that it joins."""
    name, *members = job.item.split("+")
    model = layout.MODELS / name
    save_models([own for member in members for own in load_models(model.with_name(member))], model)
    for split in job.corpus.tests:
        rank_split(job, model, split, layout.RESULTS / name / f"{split}.json")
