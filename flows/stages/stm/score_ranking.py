"""A submission and its answers -> the challenge's scores, as DVC metrics."""

from dialogcore.storage.files import write_json
from stm.evaluation.metrics import describe_ranking
from stm.evaluation.submissions import score_submission
from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, tell


def run(job: Job) -> None:
    corpus, split = job.corpus_as(WithCandidates), job.item
    # A right answer that a pool's shortlist lacks is a miss.
    scores = score_submission(job.stm.result(split), corpus.answers[split], bool(corpus.pool))
    write_json(job.stm.scores(split), scores)
    report_figures("scores", scores)
    tell(f"{split}: {describe_ranking(scores)}")
