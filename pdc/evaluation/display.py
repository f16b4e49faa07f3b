"""Scores as lines for people to read."""

from collections.abc import Mapping
from typing import Any

from dialogcore.reports.markdown import describe_baselines, describe_left_out

SCORE_NAMES = ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "METEOR", "ROUGE_L", "CIDEr")
_NOTES = ("references", "short_answers", "unofficial", "no_meteor")


def figure(score: float | None) -> str:
    return "none" if score is None else f"{score:.3f}"


def describe_scores(scores: Mapping[str, Any]) -> str:
    if "CIDEr" not in scores:
        return "\n".join(
            ["no scores, as no turn has a reply to score against", *describe_left_out(scores)]
        )
    figures = (f"{name} {figure(scores[name])}" for name in SCORE_NAMES)
    notes = {name: scores[name] for name in _NOTES if name in scores}
    notes |= scores.get("model", {})
    lines = [f"  {name.replace('_', ' ')}: {note}" for name, note in notes.items()]
    lines += describe_left_out(scores)
    return "\n".join(["  ".join(figures), *describe_baselines(scores, ("Bleu_4", "CIDEr")), *lines])
