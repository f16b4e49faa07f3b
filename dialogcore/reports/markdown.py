"""Tables of figures as Markdown."""

import re
from collections.abc import Sequence

from tabulate import tabulate


def markdown_table(lines: Sequence[Sequence[str]]) -> str:
    """The first line is the header. Cells are kept as they are given."""
    return tabulate(lines, "firstrow", tablefmt="github", disable_numparse=True)


def literal(text: str) -> str:
    """A user's text, such that Markdown shows it as it is."""
    # An underscore between two letters or digits is never emphasis.
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def with_interval(value: float, interval: Sequence[float], sign: str = "") -> str:
    """With `sign` "+", a gap shows its sign even when it is positive."""
    low, high = interval
    return f"{value:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"
