"""Whether a test split's answers fit its examples, so that a mismatch shows before training."""

import polars as pl

from dialogcore.readers.noesis import read_pool
from dialogcore.storage.schemas import NONE
from dialogcore.storage.tables import read_table
from stm.evaluation.submissions import read_answers, require_in_pool, require_same_examples
from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts


def run(job: Job) -> None:
    data, split = job.corpus_as(WithCandidates), job.item
    answers, file = read_answers(data.answers[split]), data.files[split]
    if data.pool:
        examples = read_table(job.inputs / split, "dialogues")["dialogue_id"].to_pylist()
        require_same_examples(answers, dict.fromkeys(examples), data.answers[split], file)
        require_in_pool(answers, read_pool(data.pool), data.pool)
    else:
        options = pl.DataFrame(read_table(job.inputs / split, "options"))
        by_example = options.group_by("dialogue_id", maintain_order=True).agg("candidate_id")
        offered = dict(by_example.rows())
        require_same_examples(answers, offered, data.answers[split], file)
        for example, answer in answers.items():
            fix = f"its candidates in {file}. Correct the id, or write {NONE} if none is right."
            answer.require_among(offered[example], example, fix)
    counts = {
        "examples": len(answers),
        "with_several_answers": sum(len(answer.ids) > 1 for answer in answers.values()),
        "with_no_answer": sum(answer.ids == [NONE] for answer in answers.values()),
    }
    report_counts(counts, job.stm.checked_answers(split))
