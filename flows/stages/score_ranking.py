"""A submission and its answers -> the challenge's scores, as DVC metrics."""

from prefect import flow

from dialogcore.files import write_json
from flows import layout
from flows.params import load_params
from flows.reporting import tell
from stm.metrics import describe_ranking
from stm.submissions import score_submission


@flow
def stage_flow(stage: str, split: str) -> None:
    answers = load_params().noesis.answers[split]
    scores = score_submission(layout.result_path("noesis", split), answers)
    write_json(layout.scores_path("noesis", split), scores)
    tell(f"{split}: {describe_ranking(scores)}")
