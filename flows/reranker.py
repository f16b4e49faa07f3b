"""The workspace's STM model for PDC's answers, in the form that PDC takes."""

from functools import partial

from flows import layout
from flows.params import Params
from pdc.reranking import Reranker
from stm.reranking import load_and_score


def chosen_reranker(params: Params) -> Reranker | None:
    return partial(load_and_score, layout.RERANKERS / "avsd") if params.corpora.reranker else None
