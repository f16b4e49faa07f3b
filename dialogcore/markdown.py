"""Tables of figures as Markdown."""

import re
from collections.abc import Sequence


def markdown_table(lines: Sequence[Sequence[str]]) -> str:
    header, *rows = lines
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *rows))


def literal(text: str) -> str:
    """A user's text, such that Markdown shows it as it is."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))
