"""Each file's shards wait in `inputs/`, until one stage gathers all splits into a table."""

import shutil
from collections.abc import Iterable, Mapping, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from dialogcore.storage.files import publish_folder, scratch_folder
from dialogcore.storage.tables import write_split
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.workspace import layout


def write_input(shards: Iterable[Mapping[str, pa.Table]], corpus: str, split: str) -> None:
    with scratch_folder(layout.LOCAL) as scratch:
        counts = write_split(shards, split, scratch / split)
        publish_folder(scratch / split, layout.INPUTS / corpus / split)
    report_counts(counts)


def gather_tables(stage: str, corpus: str, splits: Iterable[str], tables: Sequence[str]) -> None:
    counts = {}
    with scratch_folder(layout.LOCAL) as scratch:
        for table in tables:
            draft = scratch / table
            for split in splits:
                shutil.copytree(layout.INPUTS / corpus / split / table, draft, dirs_exist_ok=True)
            counts[f"{table}_out"] = sum(pq.read_metadata(f).num_rows for f in draft.iterdir())
            publish_folder(draft, layout.TABLES / corpus / table)
    report_counts(counts, layout.METRICS / corpus / f"{stage}.json")
