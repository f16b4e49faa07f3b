"""A result file -> its scores, as DVC metrics. The references are in a file, or in the result."""

import json

from dialogcore.targets import target_pairs
from pdc.evaluation.display import describe_scores
from pdc.evaluation.held_out import score_held_out
from pdc.evaluation.scores import score_file
from turnpath.flows.corpora.description import WithReferences
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_scores
from turnpath.flows.stages.pdc.inputs import stored_targets


def run(job: Job, oracle: bool = False) -> None:
    split, corpus, result = job.item, job.corpus, job.pdc.result(job.item, oracle)
    if isinstance(corpus, WithReferences):
        references = corpus.references[split]
        scores = score_file(result, references.file, references.protocol)
    else:
        targets = stored_targets(job.pdc.text_digest) | stored_targets(job.pdc.test_digest)
        training = list(target_pairs(job.tables, corpus.train, targets[corpus.train].turns))
        scores = score_held_out(json.loads(result.read_bytes()), training)
        scores["left_out"] = dict(targets[split].left_out)
    report_scores(scores, job.pdc.scores(split, oracle), f"{split}: {describe_scores(scores)}")
