"""Tables of STM's ranking scores on each scored test split."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.reports.bootstrap import group_sums
from dialogcore.reports.markdown import with_interval
from stm.data.examples import read_corpus
from stm.evaluation.metrics import SCORE_NAMES, mean_scores
from stm.evaluation.submissions import scores_by_example
from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.experiments.comparison import describe_seeds, render_rows
from turnpath.flows.experiments.description import Figures, Measured, Request, Run
from turnpath.flows.experiments.dvc_experiments import Outputs
from turnpath.flows.runtime.launch import run_command
from turnpath.flows.runtime.lifetime import DVC
from turnpath.flows.workspace import layout

_COLUMNS = ("R@1", "R@10", "MRR")
# Among ten candidates, R@10 is always 1.
_MINED_COLUMNS = ("R@1", "R@2", "R@5", "MRR")


def plan(request: Request, run: Run) -> list[str]:
    splits = request.params.scored_splits(request.paths)
    if not splits:
        raise TurnpathError(
            f"params.yaml: {request.paths.corpus} has no test split with answers, so there is "
            "nothing to score the rows on. Name one."
        )
    stages = [f"{request.paths.stage('score-ranking')}@{split}" for split in splits]
    return [] if request.table.rows[run.row].members else stages


def collect(request: Request, run: Run, outputs: Outputs) -> dict[str, Measured]:
    paths, splits = request.paths, request.params.scored_splits(request.paths)
    # Scores are grouped, and an ensemble ranks, by the workspace's own tables of examples.
    _repro_once(f"{paths.stage('candidates')}@{paths.corpus}")
    if members := request.table.rows[run.row].members:
        row = "+".join([f"{request.name}/{run.name}", *(name + run.suffix for name in members)])
        command = ["turnpath", "stage", "rank-ensemble", paths.corpus, row]
        run_command(request.experiment(run), command)
    else:
        outputs.copy_folder(paths.model, layout.MODELS / request.name / run.name)
        for split in splits:
            outputs.copy_json(paths.result(split), request.results(run) / f"{split}.json")
    parts = {}
    for split in splits:
        scores = scores_by_example(
            request.results(run) / f"{split}.json", *_answers(request, split)
        )
        if split not in request.shared:
            request.shared[split] = read_corpus(paths.tables, split).examples
        chosen = {split: request.shared[split]}
        if most := request.table.long_contexts:
            long = [example for example in chosen[split] if len(example.context) > most]
            chosen |= {f"{split}, contexts of over {most} turns": long} if long else {}
        for part, examples in chosen.items():
            own, groups = [scores[e.id] for e in examples], [e.conversation for e in examples]
            parts[part] = Measured(mean_scores(own), group_sums(own, groups), SCORE_NAMES)
    return parts


def _answers(request: Request, split: str) -> tuple[Path, bool]:
    """Give the file of a split's right answers, and whether its rankings are shortlists."""
    if isinstance(corpus := request.corpus, WithCandidates):
        return corpus.answers[split], bool(corpus.pool)
    return request.paths.mined_answers(split), False


@cache
def _repro_once(stage: str) -> None:
    run_command("dvc repro", [*DVC, "repro", stage])


def render(request: Request, figures: Figures) -> str:
    names = _MINED_COLUMNS if request.paths.is_mined else _COLUMNS
    columns = {name: partial(_cell, name) for name in names}
    about = (
        describe_seeds(request.seeds, "conversations") or "with 95% intervals over conversations"
    )
    return "\n\n".join(
        f"Split {part}, {about}:\n\n" + render_rows(request.table, rows, columns, names)
        for part, rows in figures.items()
    )


def _cell(name: str, figures: Mapping[str, Any]) -> str:
    return with_interval(figures["scores"][name], figures["intervals"][name])
