"""One row of an STM table, outside an experiment: its model, and its ranking of each test split."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from stm.model.folder import load_models, save_models
from turnpath.flows.experiments.tables import TABLES
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.rank import rank_split
from turnpath.flows.stages.train_stm import train_model
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params


def run(job: Job) -> None:
    """The job's one argument is TABLE[.CORPUS]/ROW, and then +MEMBER for each of an ensemble's.

    The comparisons/ pipelines of format 1 list no members, and run their other rows here too.
    """
    name, *members = job.corpus_name.split("+")
    table, row = name.split("/")
    job = replace(job, corpus_name=table.partition(".")[2] or job.params.feeding("stm")[0])
    model, results = layout.MODELS / name, layout.RESULTS / name
    if members := members or list(TABLES[table].rows[row].members):
        folders = (layout.MODELS / table / member for member in members)
        save_models([member for folder in folders for member in load_models(folder)], model)
    else:
        params = _changed(job.params, TABLES[table].changes(row, job.corpus_name))
        train_model(replace(job, params=params), model, results / "training")
    for split in job.corpus.tests:
        rank_split(job, model, split, results / f"{split}.json")


def _changed(params: Params, changes: Mapping[str, Any]) -> Params:
    sections = {}
    for section in ("model", "training"):
        prefix = f"stm.{section}."
        own = {key.removeprefix(prefix): x for key, x in changes.items() if key.startswith(prefix)}
        sections[section] = replace(getattr(params.stm, section), **own)
    return params.model_copy(update={"stm": params.stm.model_copy(update=sections)})
