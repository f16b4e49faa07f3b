"""Each system's score on Molweni, CAsT and LoCoMo, with its interval and its gap to Turnpath."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dialogcore.reports.bootstrap import bootstrap, group_sums
from dialogcore.reports.markdown import markdown_table, with_interval
from pdc.evaluation.relevance.fitting import fit_session
from pdc.evaluation.relevance.indexed import Indexed, index_labelled, parse_dialogues
from pdc.evaluation.relevance.labelled import Labelled, Memory
from pdc.evaluation.relevance.reader import read_answers, token_f1
from pdc.evaluation.relevance.systems import BM25, PREVIOUS, TURNPATH, Rankings, all_rankings
from pdc.graph.settings import GraphSettings
from pdc.relevance.live import LiveDialogue
from pdc.relevance.reply_model import fitted_model

Figures = dict[str, Any]
RECALL_AT = 10
_CONTEXTS = {TURNPATH: TURNPATH, "last ten turns": PREVIOUS, BM25: BM25}
_TITLES = {
    "locomo": "LoCoMo (Maharana et al., 2024)",
    "molweni": "Molweni (Li et al., 2020)",
    "cast": "TREC CAsT 2020",
    "locomo_reader": "A reader on LoCoMo",
}


def evaluate_molweni(dialogues: list[Labelled], settings: GraphSettings, encoder: str) -> Figures:
    labelled = index_labelled(dialogues, parse_dialogues(dialogues, settings), settings)
    values = _hits(all_rankings(labelled, 1, encoder), labelled.needs)
    return compared("top-1", values, labelled.dialogues.tolist(), "dialogues")


def evaluate_cast(topics: list[Labelled], settings: GraphSettings, encoder: str) -> Figures:
    """Score each topic with a session model that is fitted to the other topics."""
    labelled = index_labelled(topics, parse_dialogues(topics, settings), settings)
    values: dict[str, list[float]] = defaultdict(list)
    for topic in np.unique(labelled.dialogues):
        held_out = labelled.only(labelled.dialogues == topic)
        session = fit_session(labelled.only(labelled.dialogues != topic))
        rankings = all_rankings(held_out, 1, encoder, replace(fitted_model(), session=session))
        for name, hits in _hits(rankings, held_out.needs).items():
            values[name] += hits
    return compared("top-1, cross-validated", values, labelled.dialogues.tolist(), "topics")


def evaluate_locomo(
    memories: list[Memory], settings: GraphSettings, encoder: str, reader: str | None
) -> dict[str, Figures]:
    """Give the figures of "locomo" and, with a reader, those of "locomo_reader"."""
    rankings: Rankings = defaultdict(list)
    for memory in memories:
        for name, ranked in all_rankings(_asked(memory, settings), RECALL_AT, encoder).items():
            rankings[name] += ranked
    asked = [(n, one, question) for n, one in enumerate(memories) for question in one.questions]
    # Three conversations are too few to resample. Questions about one session go together.
    groups = [(number, one.sessions[min(question.evidence)]) for number, one, question in asked]
    evidence = [question.evidence for _, _, question in asked]
    recalls = {
        name: [
            len(needs & set(rows)) / len(needs)
            for rows, needs in zip(ranked, evidence, strict=True)
        ]
        for name, ranked in rankings.items()
    }
    found = {"locomo": compared(f"recall@{RECALL_AT}", recalls, groups, "sessions")}
    sums = group_sums(recalls[TURNPATH], [number for number, _ in groups])
    found["locomo"]["by_conversation"] = (sums[:, 0] / sums[:, 1]).tolist()
    if reader:
        contexts = {name: rankings[system] for name, system in _CONTEXTS.items()}
        contexts["true evidence"] = list(map(list, evidence))
        scores = {}
        for name, chosen in contexts.items():
            tasks = [
                (question.text, [one.turns[row] for row in sorted(rows)])
                for (_, one, question), rows in zip(asked, chosen, strict=True)
            ]
            answers = read_answers(tasks, reader, name)
            scores[name] = list(map(token_f1, answers, (one.answer for _, _, one in asked)))
        found["locomo_reader"] = compared("token F1", scores, groups, "sessions")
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
    exchanges = dialogue.extend(memory.turns)
    queries, _ = dialogue.queries([question.text for question in memory.questions])
    needs = [question.evidence for question in memory.questions]
    return Indexed(dialogue.history, exchanges, queries, needs, np.zeros(len(queries), int))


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
    if each := found.get("by_conversation"):
        method += f" Turnpath by conversation: {', '.join(f'{score:.3f}' for score in each)}."
    return f"## {title}\n\n{method}\n\n{markdown_table(lines)}"
