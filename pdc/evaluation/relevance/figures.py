"""Each system's score on the labelled sets, with its interval and its gap to Turnpath."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dialogcore.reports.bootstrap import bootstrap, group_sums
from dialogcore.reports.markdown import markdown_table, with_interval
from dialogcore.runtime.progress import with_progress
from pdc.evaluation.relevance.fitting import fit_session
from pdc.evaluation.relevance.indexed import Indexed, index_labelled, parse_dialogues
from pdc.evaluation.relevance.labelled import Labelled, Memory, Question
from pdc.evaluation.relevance.reader import read_answers, token_f1
from pdc.evaluation.relevance.systems import (
    BM25,
    BM25_ASKED,
    PREVIOUS,
    TURNPATH,
    Models,
    Rankings,
    all_rankings,
)
from pdc.graph.settings import GraphSettings
from pdc.relevance.live import LiveDialogue
from pdc.relevance.reply_model import fitted_model

Figures = dict[str, Any]
TOP = 10
_CONTEXTS = {TURNPATH: TURNPATH, "last ten turns": PREVIOUS, BM25: BM25}
RESAMPLED = {"locomo": "sessions", "beam": "first evidence turns", "qmsum": "meetings"}
_TITLES = {
    "locomo": "LoCoMo (Maharana et al., 2024)",
    "locomo_path": "Paths on LoCoMo",
    "locomo_reader": "A reader on LoCoMo",
    "beam": "BEAM (Beyond a Million Tokens)",
    "beam_path": "Paths on BEAM",
    "qmsum": "QMSum (Zhong et al., 2021)",
    "locomo_true_path_f1": "True paths on LoCoMo",
    "beam_true_path_f1": "True paths on BEAM",
    "qmsum_true_path_f1": "True paths on QMSum",
    "qmsum_true_path_precision": "True paths on QMSum, by precision",
    "molweni": "Molweni (Li et al., 2020)",
    "cast": "TREC CAsT 2020",
}


def evaluate_molweni(dialogues: list[Labelled], settings: GraphSettings, models: Models) -> Figures:
    labelled = index_labelled(dialogues, parse_dialogues(dialogues, settings), settings)
    values = _hits(all_rankings(labelled, 1, models)[0], labelled.needs)
    return compared("top-1", values, labelled.dialogues.tolist(), "dialogues")


def evaluate_cast(topics: list[Labelled], settings: GraphSettings, models: Models) -> Figures:
    """Score each topic with a session model that is fitted to the other topics."""
    labelled = index_labelled(topics, parse_dialogues(topics, settings), settings)
    values: dict[str, list[float]] = defaultdict(list)
    for topic in np.unique(labelled.dialogues):
        held_out = labelled.only(labelled.dialogues == topic)
        session = fit_session(labelled.only(labelled.dialogues != topic))
        rankings, _ = all_rankings(held_out, 1, models, replace(fitted_model(), session=session))
        for name, hits in _hits(rankings, held_out.needs).items():
            values[name] += hits
    return compared("top-1, cross-validated", values, labelled.dialogues.tolist(), "topics")


def evaluate_long(
    name: str,
    memories: list[Memory],
    settings: GraphSettings,
    models: Models,
    reader: str | None = None,
) -> dict[str, Figures]:
    """Give the figures of "locomo", "beam" or "qmsum", of its paths, and of any reader."""
    rankings, paths = Rankings(), Rankings()
    for memory in with_progress(memories, len(memories), name):
        found = all_rankings(_asked(memory, settings), TOP, models)
        for gathered, own in zip((rankings, paths), found, strict=True):
            for system, rows in own.items():
                gathered.setdefault(system, []).extend(rows)
    questions = [question for memory in memories for question in memory.questions]
    groups = [(n, one.group) for n, memory in enumerate(memories) for one in memory.questions]
    compare = partial(compared, groups=groups, resampled=RESAMPLED[name])
    # QMSum's labels are whole stretches of a meeting, which neither ten turns nor a path can hold.
    measure = _precision if name == "qmsum" else _recall
    values = _measured(measure, rankings, questions)
    figures = {name: compare(f"{measure.__name__[1:]}@{TOP}", values)}
    figures[name]["by_category"] = _by_category(values, questions, groups)
    if name != "qmsum":
        for system in filter(rankings.__contains__, (TURNPATH, BM25, BM25_ASKED)):
            paths[f"the best turn of {system}"] = [rows[:1] for rows in rankings[system]]
        figures[f"{name}_path"] = compare("path F1", _measured(_f1, paths, questions))
    if reader:
        contexts = {context: rankings[system] for context, system in _CONTEXTS.items()}
        contexts["true evidence"] = [list(question.evidence) for question in questions]
        turns = [memory.turns for memory in memories for _ in memory.questions]
        scores = {}
        for context, chosen in contexts.items():
            tasks = [
                (question.text, [own[row] for row in sorted(rows)])
                for question, own, rows in zip(questions, turns, chosen, strict=True)
            ]
            answers = read_answers(tasks, reader, context)
            scores[context] = list(map(token_f1, answers, (one.answer or "" for one in questions)))
        figures[f"{name}_reader"] = compare("token F1", scores)
    return figures


def _recall(rows: set[int], evidence: set[int]) -> float:
    return len(rows & evidence) / len(evidence)


def _precision(rows: set[int], evidence: set[int]) -> float:
    return len(rows & evidence) / len(rows)


def _f1(rows: set[int], evidence: set[int]) -> float:
    return 2 * len(rows & evidence) / (len(rows) + len(evidence))


def _measured(
    measure: Callable[[set[int], set[int]], float], rankings: Rankings, questions: list[Question]
) -> dict[str, list[float]]:
    evidence = [question.evidence for question in questions]
    return {name: list(map(measure, map(set, rows), evidence)) for name, rows in rankings.items()}


def _by_category(
    values: Mapping[str, Sequence[float]], questions: list[Question], groups: Sequence[Hashable]
) -> dict[str, Figures]:
    systems = [name for name in values if name.startswith((TURNPATH, BM25))]
    found = {}
    for category in sorted({question.category for question in questions}):
        own = [n for n, question in enumerate(questions) if question.category == category]
        chosen = {name: [values[name][n] for n in own] for name in systems}
        found[category] = compared(category, chosen, [groups[n] for n in own], "groups")
    return found


def compared(
    measure: str, values: Mapping[str, Sequence[float]], groups: Sequence[Hashable], resampled: str
) -> Figures:
    """Bootstrap each system's mean over the examples, and its gap: its score less Turnpath's."""
    own = group_sums(np.transpose(list(values.values())), groups)
    turnpath = group_sums(np.transpose([values[TURNPATH]] * len(values)), groups)
    about = {"measure": measure, "examples": len(groups), "resampled": f"{len(own)} {resampled}"}
    return about | bootstrap(list(values), own, turnpath)


def _hits(rankings: Rankings, needs: list[set[int]]) -> dict[str, list[float]]:
    return {
        name: [float(rows[0] in needed) for rows, needed in zip(ranked, needs, strict=True)]
        for name, ranked in rankings.items()
    }


def _asked(memory: Memory, settings: GraphSettings) -> Indexed:
    """Index each question as asked alone after the last message, as `Conversation` would."""
    dialogue = LiveDialogue(settings)
    dialogue.extend(memory.turns)
    queries, _ = dialogue.queries([question.text for question in memory.questions])
    needs = [question.evidence for question in memory.questions]
    return Indexed(dialogue.history(), queries, needs, np.zeros(len(queries), int))


def relevance_tables(figures: dict[str, Any]) -> str:
    """Give a titled table for each set of relevance labels that is among the figures."""
    return "\n\n".join(
        _table(title, figures[name]) for name, title in _TITLES.items() if name in figures
    )


def _table(title: str, found: dict[str, Any]) -> str:
    lines = [["system", found["measure"], "gap to Turnpath"]]
    for name, score in found["scores"].items():
        gap = with_interval(found["gaps"][name], found["gap_intervals"][name], "+")
        lines.append(
            [name, with_interval(score, found["intervals"][name]), gap * (name != TURNPATH)]
        )
    method = f"{found['examples']:,} examples. The 95% intervals resample {found['resampled']}."
    parts = [f"## {title}", method, markdown_table(lines)]
    if categories := found.get("by_category"):
        parts.append(_category_table(categories))
    return "\n\n".join(parts)


def _category_table(categories: dict[str, Figures]) -> str:
    systems = list(next(iter(categories.values()))["scores"])
    rules = [name for name in systems if name.startswith(BM25)]
    lines = [["category", "questions", *systems, *(f"gap of {name}" for name in rules)]]
    for category, own in categories.items():
        gaps = (with_interval(own["gaps"][name], own["gap_intervals"][name], "+") for name in rules)
        scores = (f"{own['scores'][name]:.3f}" for name in systems)
        lines.append([category, str(own["examples"]), *scores, *gaps])
    return markdown_table(lines)
