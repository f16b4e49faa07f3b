"""python -m benchmarks.turn_graphs FOLDER: a pass of `to_pyg` over 200 turns, and over 2,000.

FOLDER holds LoCoMo's conversations (Maharana et al., 2024) in files named `locomo*.json`.
"""

import sys
import time
from pathlib import Path

from benchmarks.long_dialogues import one_dialogue, read_locomo
from dialogcore.reports.markdown import markdown_table
from turnpath import Tables, build_graphs

_SHORT, _LONG = 200, 2_000
_LIMITS = ((None, None), (4, None), (4, 2))


def cpu_seconds(tables: Tables, max_edges: int | None, hops: int | None) -> float:
    """Time a pass. With no limits it would take minutes, so a sample of graphs stands for it."""
    start, stride = time.process_time(), 1 if max_edges else 50
    dataset = tables.to_pyg(max_edges=max_edges, hops=hops)
    for index in range(stride // 2, len(dataset), stride):
        dataset.get(index)
    return stride * (time.process_time() - start)


def main(folder: Path) -> None:
    if not (conversations := read_locomo(folder)):
        sys.exit(f"{folder}: has no locomo*.json. Name the folder of the labelled data.")
    built = [build_graphs({"chat": one_dialogue(conversations, n)}) for n in (_SHORT, _LONG)]
    for tables in built:
        # This loads PyG and fills the caches, which would else count in the first row alone.
        tables.graph("chat").to_pyg()
    rows = [["max_edges", "hops", f"{_SHORT} turns", f"{_LONG:,} turns", "ratio"]]
    for limits in _LIMITS:
        short, long = (cpu_seconds(tables, *limits) for tables in built)
        rows.append([*map(str, limits), f"{short:.2f} s", f"{long:.2f} s", f"{long / short:.0f}"])
    print(markdown_table(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
