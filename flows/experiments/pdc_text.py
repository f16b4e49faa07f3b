"""The paper's tables as Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

from dialogcore.reports.markdown import markdown_table, with_interval
from pdc.evaluation.display import SCORE_NAMES, figure

# No split's name has a space.
VALIDATION = "validation data"
_GAPS = ("Bleu_4", "CIDEr")
_STATISTICS = {
    "subnodes": "sub-nodes",
    "subnodes_per_turn": "sub-nodes a turn",
    "edges_both_ways_with_loops": "edges, both ways and with self loops",
    "turns_no_path": "turns with no path",
    "turns_no_edge": "turns with no edge to follow",
    "max_paths_per_turn": "most tied paths of a turn",
    "mean_paths_per_turn": "mean tied paths",
}


def render_scores(figures: Mapping[str, Mapping[str, Any]], titles: Mapping[str, str]) -> str:
    parts = []
    for split, rows in figures.items():
        first = next(iter(rows.values()))["scores"]
        names = [name for name in SCORE_NAMES if first[name] is not None]
        of_paths = list(first.get("paths", ()))
        lines = [["row", *names, *(f"{name} gap" for name in _GAPS), *of_paths]]
        for name, row in rows.items():
            scores = row["scores"]
            gaps = (
                with_interval(row["gaps"][n], row["gap_intervals"][n], "+")
                if scores is not first
                else ""
                for n in _GAPS
            )
            paths = (figure(scores["paths"][key]) for key in of_paths)
            lines.append([titles[name], *(figure(scores[n]) for n in names), *gaps, *paths])
        notes = first.get("model", {}) | {k: v for k, v in first.items() if k == "unofficial"}
        about = "".join(f"; {key.replace('_', ' ')}: {note}" for key, note in notes.items())
        parts.append(f"On {split}{about}\n\n{markdown_table(lines)}")
    parts.append(
        "Gaps are from the first row, with paired 95% intervals over dialogues. They don't cover "
        "the spread between training seeds."
    )
    return "\n\n".join(parts)


def render_statistics(figures: Mapping[str, Mapping[str, Any]], splits: Sequence[str]) -> str:
    columns = {f"{kind}, {split}": figures[kind][split] for kind in figures for split in splits}
    lines = (
        [title, *(f"{column[key]:,}" for column in columns.values())]
        for key, title in _STATISTICS.items()
    )
    return markdown_table([["", *columns], *lines])
