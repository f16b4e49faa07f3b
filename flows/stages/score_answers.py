"""A result file and its references -> the challenge's scores, as DVC metrics."""

from dialogcore.storage.files import write_json
from pdc.evaluation.display import describe_scores
from pdc.evaluation.scores import score_file
from turnpath.flows.runtime.reporting import report_figures, tell
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, split: str) -> None:
    score_split(split, "avsd")


def score_split(split: str, kind: str) -> None:
    references = load_params().avsd.references[split]
    scores = score_file(layout.result_path(kind, split), references.file, references.protocol)
    write_json(layout.scores_path(kind, split), scores)
    report_figures("scores", scores)
    tell(f"{split}: {describe_scores(scores)}")
