"""A test split answered along its oracle paths, and scored, apart from the real results."""

from dialogcore.errors import TurnpathError
from turnpath.flows.stages.answer import answer_split
from turnpath.flows.stages.score_answers import score_split
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, split: str) -> None:
    if not load_params().pdc.model.path_propagation:
        raise TurnpathError(
            "params.yaml: avsd.oracle needs a model that follows paths. Empty it, or switch "
            "pdc.model.path_propagation on."
        )
    answer_split(split, layout.result_path("oracle", split), layout.ORACLE_TABLES / split)
    score_split(split, "oracle")
