"""A model's scores beside its baselines', as lines for people to read."""

from collections.abc import Mapping, Sequence
from typing import Any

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
