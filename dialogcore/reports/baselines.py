"""A model's scores beside its baselines', as lines for people to read."""

from collections.abc import Mapping, Sequence
from typing import Any

from dialogcore.reports.counts import counts_in_line
from dialogcore.reports.markdown import with_interval

_FEW_GROUPS = 20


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
