"""A test split answered along its oracle paths, and scored, apart from the real results."""

from dialogcore.errors import TurnpathError
from flows import layout
from flows.params import load_params
from flows.stages.answer import answer_split
from flows.stages.score_answers import score_split


def run(stage: str, split: str) -> None:
    if not load_params().pdc.model.path_propagation:
        raise TurnpathError(
            "params.yaml: avsd.oracle needs a model that follows paths. Empty it, or switch "
            "pdc.model.path_propagation on."
        )
    answer_split(split, layout.result_path("oracle", split), layout.ORACLE_TABLES / split)
    score_split(split, "oracle")
