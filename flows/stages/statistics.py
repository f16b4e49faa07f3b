"""Graph statistics as DVC metrics, beside those of the paper."""

from prefect import flow, get_run_logger

from dialogcore.files import write_json
from flows import layout
from pdc.graph.statistics import PAPER_VALIDATION, graph_statistics


@flow
def stage_flow(stage: str, corpus: str) -> None:
    statistics, lengths = graph_statistics(layout.TABLES / corpus)
    get_run_logger().info("%s", statistics)
    metrics = layout.METRICS / corpus
    write_json(metrics / "graphs.json", statistics | {"paper_table6_valid": PAPER_VALIDATION})
    write_json(
        metrics / "path_lengths.json",
        [row | {"group": f"{row['split']}, length {row['path_length']}"} for row in lengths],
    )
