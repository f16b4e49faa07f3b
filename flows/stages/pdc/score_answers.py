"""A result file and its references -> the challenge's scores, as DVC metrics."""

from dialogcore.storage.files import write_json
from pdc.evaluation.display import describe_scores
from pdc.evaluation.scores import score_file
from turnpath.flows.corpora.description import WithReferences
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, tell


def run(job: Job) -> None:
    score_split(job, oracle=False)


def score_split(job: Job, oracle: bool) -> None:
    split, references = job.item, job.corpus_as(WithReferences).references[job.item]
    scores = score_file(job.pdc.result(split, oracle), references.file, references.protocol)
    write_json(job.pdc.scores(split, oracle), scores)
    report_figures("scores", scores)
    tell(f"{split}: {describe_scores(scores)}")
