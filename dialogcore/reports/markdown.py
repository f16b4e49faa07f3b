"""Scores for people to read: Markdown tables, intervals, and gaps to baselines."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tabulate import tabulate

from dialogcore.reports.counts import counts_in_line

_FEW_GROUPS = 20


def markdown_table(lines: Sequence[Sequence[str]]) -> str:
    """Format lines as a table under the first, which is the header. Cells stay as given."""
    return tabulate(lines, "firstrow", tablefmt="github", disable_numparse=True)


def literal(text: str) -> str:
    """Escape a user's text, so that Markdown shows it as it is."""
    # An underscore between two letters or digits is never emphasis.
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def with_interval(value: float, interval: Sequence[float], sign: str = "") -> str:
    """Format a value with its interval. With `sign` "+", positive numbers show theirs too."""
    low, high = interval
    return f"{value:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def describe_baselines(scores: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """Give a line for each of the scores' `baselines`, with the model's paired gap to it."""
    if "baselines" not in scores:
        return []
    own = (f"{n} {with_interval(scores[n], scores['intervals'][n])}" for n in names)
    caveat = ", too few to trust them" if scores["groups"] < _FEW_GROUPS else ""
    lines = [f"  95% intervals over {scores['groups']:,} dialogues{caveat}: {'  '.join(own)}"]
    for title, baseline in scores["baselines"].items():
        theirs = (f"{name} {baseline[name]:.3f}" for name in names)
        gaps = (
            f"{n} {with_interval(baseline['gaps'][n], baseline['gap_intervals'][n], '+')}"
            for n in names
        )
        lines.append(f"  baseline, {title}: {'  '.join(theirs)}")
        lines.append(f"    model minus baseline: {'  '.join(gaps)}")
    return lines


def describe_left_out(scores: Mapping[str, Any]) -> list[str]:
    """Give a line that counts what the scores leave out, if they leave out anything."""
    return [f"  not scored: {counts_in_line(scores['left_out'])}"] if scores.get("left_out") else []
