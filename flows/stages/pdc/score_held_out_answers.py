"""A result file that holds its references -> scores beside baselines, as DVC metrics."""

import json

from dialogcore.storage.files import write_json
from dialogcore.targets import target_pairs
from pdc.data.splits import pdc_targets
from pdc.evaluation.display import describe_scores
from pdc.evaluation.held_out import score_held_out
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, tell


def run(job: Job) -> None:
    train = job.corpus.train
    found = pdc_targets(job.tables, train, [job.item], job.corpus.about_videos)
    result = json.loads(job.pdc.result(job.item).read_bytes())
    scores = score_held_out(result, list(target_pairs(job.tables, train, found[train].turns)))
    scores["left_out"] = dict(found[job.item].left_out)
    write_json(job.pdc.scores(job.item), scores)
    report_figures("scores", scores)
    tell(f"{job.item}: {describe_scores(scores)}")
