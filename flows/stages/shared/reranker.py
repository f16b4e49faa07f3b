"""The workspace's STM model for PDC's answers, in the form that PDC takes."""

from functools import partial

from pdc.inference.reranking import Reranker
from stm.inference.reranking import load_and_score
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params


def chosen_reranker(params: Params) -> Reranker | None:
    return partial(load_and_score, layout.RERANKERS / "avsd") if params.corpora.reranker else None
