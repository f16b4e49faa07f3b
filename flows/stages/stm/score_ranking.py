"""A submission -> the challenge's scores, beside baselines if its examples were mined."""

import json
from typing import Any

from stm.evaluation.submissions import describe_with_baselines, score_submission, scores_by_example
from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_scores


def run(job: Job) -> None:
    corpus, split = job.corpus, job.item
    if isinstance(corpus, WithCandidates):
        # A right answer that a pool's shortlist lacks is a miss.
        scores = score_submission(job.stm.result(split), corpus.answers[split], bool(corpus.pool))
    else:
        scores = _score_mined(job)
    report_scores(scores, job.stm.scores(split), f"{split}: {describe_with_baselines(scores)}")


def _score_mined(job: Job) -> dict[str, Any]:
    # Only the baselines need torch, which takes seconds to load.
    from stm.data.examples import read_corpus
    from stm.evaluation.baselines import beside_baselines

    split, answers = job.item, job.stm.mined_answers(job.item)
    training, test = (read_corpus(job.stm.tables, name) for name in (job.corpus.train, split))
    scores = beside_baselines(scores_by_example(job.stm.result(split), answers), training, test)
    scores["candidates"] = max(len(example.options) for example in test.examples)
    return scores | {"left_out": json.loads(answers.with_suffix(".json").read_bytes())}
