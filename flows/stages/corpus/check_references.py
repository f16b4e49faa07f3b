"""Whether a test split's references fit its dialogues, so that a mismatch shows early."""

from turnpath.flows.corpora.description import WithReferences
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.stages.shared.references import checked_references


def run(job: Job) -> None:
    file = job.corpus_as(WithReferences).references[job.item].file
    references = checked_references(job, file, "references")
    counts = {"dialogues": len(references), "references": sum(map(len, references.values()))}
    report_counts(counts, job.pdc.checked_answers(job.item))
