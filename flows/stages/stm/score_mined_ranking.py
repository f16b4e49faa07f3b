"""A ranking of mined examples -> scores beside baselines, as DVC metrics."""

from dialogcore.storage.files import write_json
from dialogcore.targets import find_targets
from stm.data.examples import read_corpus
from stm.evaluation.baselines import beside_baselines
from stm.evaluation.submissions import describe_with_baselines, scores_by_example
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_figures, tell


def run(job: Job) -> None:
    split, paths = job.item, job.stm
    training, test = (read_corpus(paths.tables, name) for name in (job.corpus.train, split))
    by_example = scores_by_example(paths.result(split), paths.mined_answers(split))
    scores = beside_baselines(by_example, training, test)
    scores["candidates"] = max(len(example.options) for example in test.examples)
    scores["left_out"] = dict(find_targets(job.tables, job.corpus.train, [split])[split].left_out)
    write_json(paths.scores(split), scores)
    report_figures("scores", scores)
    tell(f"{split}: {describe_with_baselines(scores)}")
