"""A result file and its references -> the challenge's scores, as DVC metrics."""

from dialogcore.files import write_json
from flows import layout
from flows.params import load_params
from flows.reporting import report_figures, tell
from pdc.scoring.display import describe_scores
from pdc.scoring.scores import score_file


def run(stage: str, split: str) -> None:
    score_split(split, "avsd")


def score_split(split: str, kind: str) -> None:
    references = load_params().avsd.references[split]
    scores = score_file(layout.result_path(kind, split), references.file, references.protocol)
    write_json(layout.scores_path(kind, split), scores)
    report_figures("scores", scores)
    tell(f"{split}: {describe_scores(scores)}")
