"""The workspace's STM model for PDC's answers, in the form that PDC takes."""

from functools import partial
from importlib import import_module

from pdc.inference.reranking import Reranker
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.pdc import RERANKER_MODULE
from turnpath.flows.workspace import layout


def chosen_reranker(job: Job) -> Reranker | None:
    if job.corpus_name not in job.params.corpora.reranker:
        return None
    # By name, so that without a reranker STM's code is no part of PDC's fingerprints.
    score = import_module(RERANKER_MODULE).load_and_score
    return partial(score, layout.RERANKERS / job.corpus_name)
