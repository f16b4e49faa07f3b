"""A submission and its answers -> the challenge's scores, as DVC metrics."""

from dialogcore.files import write_json
from flows import layout
from flows.params import load_params
from flows.reporting import report_figures, tell
from stm.metrics import describe_ranking
from stm.submissions import score_submission


def run(stage: str, split: str) -> None:
    answers = load_params().noesis.answers[split]
    scores = score_submission(layout.result_path("noesis", split), answers)
    write_json(layout.scores_path("noesis", split), scores)
    report_figures("scores", scores)
    tell(f"{split}: {describe_ranking(scores)}")
