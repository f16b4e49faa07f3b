"""The stages that read a corpus's files, and check them before anything slow runs."""

from typing import Any

from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.declaration import ITEM, Files, identities, own_keys, stage, tables
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params


def pools(params: Params) -> list[Any]:
    """Give the identity of each corpus's pool, a file that a corpus need not have."""
    corpora = (c for c in params.sections.values() if isinstance(c, WithCandidates))
    return [[*identities(str(c.pool)), c.shortlist] for c in corpora if c.pool]


@stage(splits=["files"], installed=pools)
def _read(job: Job) -> Files:
    return Files([ITEM], own_keys(job, *job.corpus.read_keys), [job.inputs / job.item])


@stage(model="stm", splits=["answers"], installed=pools)
def _check_answers(job: Job) -> Files:
    return Files([job.inputs / job.item, ITEM], metrics=[job.stm.checked_answers(job.item)])


@stage(corpora="turns")
def _turns(job: Job) -> Files:
    return Files(
        deps=[layout.fingerprint(f"read-{job.corpus_name}"), job.inputs],
        params=own_keys(job, "files", "train", "valid", "tests"),
        outs=tables(job.tables, "dialogues turns"),
        metrics=[job.metrics()],
    )


@stage(model="pdc", splits=["references"])
def _check_references(job: Job) -> Files:
    checked = job.pdc.checked_answers(job.item)
    return Files([job.inputs / job.item, "${item.file}"], metrics=[checked])
