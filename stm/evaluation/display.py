"""Ranking scores as lines for people to read."""

from collections.abc import Mapping
from typing import Any

from dialogcore.reports.baselines import describe_baselines, describe_left_out
from stm.evaluation.metrics import describe_ranking


def describe_with_baselines(scores: Mapping[str, Any]) -> str:
    """Give the scores and, if they are of mined examples, their candidates and baselines."""
    lines = [describe_ranking(scores), *describe_baselines(scores, ("R@1", "MRR"))]
    if "candidates" in scores:
        lines.append(
            f"  {scores['examples']:,} examples, with {scores['candidates']} candidates each"
        )
    return "\n".join([*lines, *describe_left_out(scores)])
