"""A result file that holds its references -> scores beside baselines, as DVC metrics."""

import json

from dialogcore.replies import replies
from dialogcore.storage.files import write_json
from dialogcore.storage.tables import read_table
from pdc.evaluation.display import describe_scores
from pdc.evaluation.held_out import score_held_out
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, tell


def run(job: Job) -> None:
    turns = read_table(job.inputs / job.corpus.train, "turns")
    pairs = zip(turns["question"].to_pylist(), replies(turns), strict=True)
    result = json.loads(job.pdc.result(job.item).read_bytes())
    scores = score_held_out(result, [(q, reply) for q, reply in pairs if reply is not None])
    write_json(job.pdc.scores(job.item), scores)
    report_figures("scores", scores)
    tell(f"{job.item}: {describe_scores(scores)}")
