"""The figures of the labelled sets as Markdown tables."""

from typing import Any

from dialogcore.reports.markdown import markdown_table, with_interval
from pdc.evaluation.relevance.systems import TURNPATH

_TITLES = {
    "locomo": "LoCoMo (Maharana et al., 2024)",
    "molweni": "Molweni (Li et al., 2020)",
    "cast": "TREC CAsT 2020",
    "locomo_reader": "A reader on LoCoMo",
}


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
