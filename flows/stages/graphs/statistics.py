"""Graph statistics as DVC metrics, beside those of the paper, and the tables' card."""

from dialogcore.storage.dataset_card import write_card
from dialogcore.storage.files import write_json
from pdc.graph.statistics import PAPER_VALIDATION, graph_statistics
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_table


def run(job: Job) -> None:
    statistics, lengths = graph_statistics(job.tables)
    report_table("counts", [{"split": split, **counts} for split, counts in statistics.items()])
    write_card(job.tables)
    write_json(job.metrics("graphs"), statistics | {"paper_table6_valid": PAPER_VALIDATION})
    write_json(
        job.metrics("path_lengths"),
        [row | {"group": f"{row['split']}, length {row['path_length']}"} for row in lengths],
    )
