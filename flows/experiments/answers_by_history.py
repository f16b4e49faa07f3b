"""Tables of PDC's scores on all turns and on those that need history, with baselines and times.

The answers are scored here and not by the scoring stages, which would start METEOR for each run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from dialogcore.reports.bootstrap import group_sums
from dialogcore.storage.files import scratch_folder
from dialogcore.storage.tables import read_table
from dialogcore.targets import target_pairs
from dialogcore.text.cleanup import split_words
from pdc.data.dialogues import TEXT_TABLES
from pdc.data.splits import pdc_targets, training_data
from pdc.evaluation.held_out import baseline_answers
from pdc.evaluation.history import common_words, needs_history
from pdc.evaluation.matching import Pair
from pdc.evaluation.scores import NAMES, answer_statistics, scores_of
from turnpath.flows.experiments import answers
from turnpath.flows.experiments.answers import VALIDATION, Part, copy_answers
from turnpath.flows.experiments.description import Figures, Measured, Request, Run
from turnpath.flows.experiments.dvc_experiments import Outputs
from turnpath.flows.workspace import layout

_NEEDING = "{}, turns that need history"
_LOSS = "answer loss"
_TIMES = ("training", "answering")
_FOOTNOTE = (
    "A turn needs history if its reference has a rare word that an earlier turn has and its "
    "question lacks. A time is blank if its stage was resumed, or was not run in this workspace."
)


@dataclass
class _Reference:
    """What one part of the data gives every run."""

    needs_history: np.ndarray
    baselines: dict[str, np.ndarray]
    """Each one's statistics [turns, k]."""


def plan(request: Request, run: Run) -> list[str]:
    return answers.plan_answers(request, run, "answer")


def collect(request: Request, run: Run, outputs: Outputs) -> dict[str, Measured]:
    paths, folder, measured = request.paths, request.results(run), {}
    parts = copy_answers(request, run, outputs)
    if not request.shared:
        request.shared.update(_references(request, run, outputs, parts))
    about: dict[str, dict[str, Any]] = {
        name: {"answering": outputs.times(paths.model_config, paths.result(name))}
        for name in parts.keys() - {VALIDATION}
    }
    scores = outputs.copy_json(paths.validation_scores, folder / "validation-scores.json")
    losses = outputs.copy_json(paths.training_metrics / "metrics.json", folder / "losses.json")
    about[VALIDATION] = {"paths": scores["paths"], "training": outputs.times(paths.model_config)}
    if not run.params.pdc.search.wrong_paths:
        about[VALIDATION][_LOSS] = losses["valid_answer_loss"]
    for name, part in parts.items():
        statistics, notes = answer_statistics(part.pairs, part.protocol)
        reference = request.shared[name]
        subsets = {
            name: np.ones(len(part.ids), bool),
            _NEEDING.format(name): reference.needs_history,
        }
        for title, chosen in subsets.items():
            if chosen.any():
                own = _measured(part, statistics, chosen)
                own.scores |= notes | (
                    {"model": part.model, **about[name]} if title == name else {}
                )
                rules = {
                    f"baseline: {rule}": _measured(part, theirs, chosen)
                    for rule, theirs in reference.baselines.items()
                }
                measured[title] = replace(own, baselines=rules)
    return measured


def _references(
    request: Request, run: Run, outputs: Outputs, parts: Mapping[str, Part]
) -> dict[str, _Reference]:
    """Find each part's baselines and history needs from the text, which no row can change."""
    corpus, share = request.corpus, run.params.pdc.training.held_out_share
    with scratch_folder(layout.LOCAL) as tables:
        for table in TEXT_TABLES:
            outputs.copy_folder(request.paths.tables / table, tables / table)
        targets = pdc_targets(tables, corpus.train, corpus.training_splits, corpus.about_videos)
        shards, _ = training_data(
            tables, corpus.train, corpus.valid, share, "none", {}, TEXT_TABLES, targets
        )
        trained = {name: own for shard in shards for name, own in shard.targets.items()}
        training = list(target_pairs(tables, corpus.train, trained))
        splits = {part.split for part in parts.values()}
        turns = {split: read_table(tables, "turns", split) for split in splits}
    common, found = common_words([reply for _, reply in training]), {}
    for name, part in parts.items():
        rows = turns[part.split].select(["dialogue_id", "turn", "question"]).to_pylist()
        asked = {(row["dialogue_id"], row["turn"]): row["question"] for row in rows}
        rules = baseline_answers(training, [asked[turn] for turn in part.ids])
        references = [pair.references for pair in part.pairs]
        found[name] = _Reference(
            np.array(needs_history(turns[part.split], part.ids, references, common)),
            {rule: _statistics(texts, part) for rule, texts in rules.items()},
        )
    return found


def _statistics(texts: Sequence[str], part: Part) -> np.ndarray:
    """Give the statistics of a baseline's answers, split into words as the model's are."""
    both = zip(texts, part.pairs, strict=True)
    pairs = [Pair(" ".join(split_words(answer)), pair.references) for answer, pair in both]
    return answer_statistics(pairs, part.protocol)[0]


def _measured(part: Part, statistics: np.ndarray, chosen: np.ndarray) -> Measured:
    sums = group_sums(statistics[chosen], list(compress(part.groups, chosen)))
    scores = dict(zip(NAMES, scores_of(sums.sum(0)).tolist(), strict=True))
    counts = {"turns": int(chosen.sum()), "share": float(chosen.mean()), "groups": len(sums)}
    return Measured(scores | counts, sums, NAMES, scores_of)


def render(request: Request, figures: Figures) -> str:
    parts = []
    for part, rows in figures.items():
        first = next(iter(rows.values()))["scores"]
        columns = {name: answers.score_column(name) for name in ("Bleu_4", "ROUGE_L", "CIDEr")}
        columns |= {_LOSS: answers.score_column(_LOSS)} if _LOSS in first else {}
        columns |= {name: answers.score_column("paths", name) for name in first.get("paths", ())}
        columns |= {f"{work}, s (CPU s)": partial(_time, work) for work in _TIMES if work in first}
        size = f"{first['turns']:,} turns ({first['share']:.0%}) of {first['groups']:,} dialogues"
        parts.append(answers.render_part(request, f"{part}: {size}", rows, columns))
    return "\n\n".join([*parts, f"{answers.footnote(request)} {_FOOTNOTE}"])


def _time(work: str, figures: Mapping[str, Any]) -> str:
    """Give the mean of the seeds whose times are known."""
    runs = figures["seeds"].values() if "seeds" in figures else [figures["scores"]]
    if not (known := [run[work] for run in runs if run.get(work)]):
        return ""
    seconds, cpu = (np.mean([times[key] for times in known]) for key in ("seconds", "cpu_seconds"))
    return f"{seconds:,.0f} ({cpu:,.0f})"
