"""Graph statistics as DVC metrics, beside those of the paper, and the tables' card."""

from dialogcore.storage.dataset_card import write_card
from dialogcore.storage.files import write_json
from pdc.graph.statistics import PAPER_VALIDATION, graph_statistics
from turnpath.flows.runtime.reporting import report_table
from turnpath.flows.workspace import layout


def run(stage: str, corpus: str) -> None:
    statistics, lengths = graph_statistics(layout.TABLES / corpus)
    report_table("counts", [{"split": split, **counts} for split, counts in statistics.items()])
    write_card(layout.TABLES / corpus)
    metrics = layout.METRICS / corpus
    write_json(metrics / "graphs.json", statistics | {"paper_table6_valid": PAPER_VALIDATION})
    write_json(
        metrics / "path_lengths.json",
        [row | {"group": f"{row['split']}, length {row['path_length']}"} for row in lengths],
    )
