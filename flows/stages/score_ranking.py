"""A submission and its answers -> the challenge's scores, as DVC metrics."""

from dialogcore.storage.files import write_json
from stm.evaluation.metrics import describe_ranking
from stm.evaluation.submissions import score_submission
from turnpath.flows.runtime.reporting import report_figures, tell
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, split: str) -> None:
    answers = load_params().noesis.answers[split]
    scores = score_submission(layout.result_path("noesis", split), answers)
    write_json(layout.scores_path("noesis", split), scores)
    report_figures("scores", scores)
    tell(f"{split}: {describe_ranking(scores)}")
