"""Tables of STM's ranking scores on each scored test split."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.reports.bootstrap import group_sums
from dialogcore.reports.markdown import with_interval
from stm.data.examples import read_corpus
from stm.evaluation.metrics import SCORE_NAMES, mean_scores
from stm.evaluation.submissions import scores_by_example
from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.experiments.dvc_experiments import copy_json, copy_model
from turnpath.flows.experiments.measure import Figures, Measured, Request
from turnpath.flows.experiments.rendering import render_rows
from turnpath.flows.workspace import layout

_COLUMNS = ("R@1", "R@10", "MRR")
# Among ten candidates, R@10 is always 1.
_MINED_COLUMNS = ("R@1", "R@2", "R@5", "MRR")


def plan(request: Request, row: str, changes: dict[str, Any]) -> list[str]:
    splits = request.params.scored_splits(request.paths)
    if not splits:
        raise TurnpathError(
            f"params.yaml: {request.paths.corpus} has no test split with answers, so there is "
            "nothing to score the rows on. Name one."
        )
    if (
        changes["stm.model.linked_turns"]
        and layout.CONVERSATIONS.name not in request.params.corpora.graphs
    ):
        raise TurnpathError(
            f"params.yaml: row {row} needs graphs. Add conversations to corpora.graphs."
        )
    return [] if request.table.rows[row].members else [f"score-ranking@{s}" for s in splits]


def collect(request: Request, row: str) -> dict[str, Measured] | None:
    paths, corpus = request.paths, request.params.sections[request.paths.corpus]
    splits = request.params.scored_splits(paths)
    # Scores are grouped, and an ensemble ranks, by the workspace's own tables of examples.
    if not _build_examples(paths.corpus):
        return None
    if request.table.rows[row].members:
        if not _build_ensemble(request, row):
            return None
    else:
        copy_model(request.experiment(row), paths.model, layout.MODELS / request.name / row)
        for split in splits:
            copy = request.results(row) / f"{split}.json"
            copy_json(request.experiment(row), paths.result(split), copy)
    parts = {}
    for split in splits:
        answers = (
            corpus.answers[split]
            if isinstance(corpus, WithCandidates)
            else paths.mined_answers(split)
        )
        scores = scores_by_example(request.results(row) / f"{split}.json", answers)
        chosen = {split: read_corpus(paths.tables, split).examples}
        if most := request.table.long_contexts:
            long = [example for example in chosen[split] if len(example.context) > most]
            chosen |= {f"{split}, contexts of over {most} turns": long} if long else {}
        for part, examples in chosen.items():
            own, groups = [scores[e.id] for e in examples], [e.conversation for e in examples]
            parts[part] = Measured(mean_scores(own), group_sums(own, groups), SCORE_NAMES)
    return parts


# Prefect reads its server's address on import, so these two import it only when they run.
def _build_ensemble(request: Request, row: str) -> bool:
    from turnpath.flows.runtime.parent import run_turnpath

    return run_turnpath(request.experiment(row), ["stage", "stm-row", f"{request.name}/{row}"])


@cache
def _build_examples(corpus: str) -> bool:
    from turnpath.flows.runtime.parent import run_dvc

    return run_dvc("dvc repro", ["repro", f"candidates@{corpus}"])


def render(request: Request, figures: Figures) -> str:
    names = _MINED_COLUMNS if request.paths.is_mined else _COLUMNS
    columns = {name: partial(_cell, name) for name in names}
    return "\n\n".join(
        f"Split {part}, with 95% intervals over conversations:\n\n"
        + render_rows(request.table, rows, columns, names)
        for part, rows in figures.items()
    )


def _cell(name: str, figures: Mapping[str, Any]) -> str:
    return with_interval(figures["scores"][name], figures["intervals"][name])
