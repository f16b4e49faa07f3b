"""A test split's oracle paths: the ground truth, if its first references were the answers."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import polars as pl
import pyarrow as pa

from dialogcore.storage.tables import conform, read_shards, write_shard
from pdc.graph.declarations import UP_TO_PATHS
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory


def oracle_paths(turns: pa.Table, answers: Mapping[str, str], settings: GraphSettings) -> pa.Table:
    """Give the paths of each dialogue's last turn, with its entry of `answers` as its answer."""
    is_last = pl.col("turn") == pl.col("turn").max().over("dialogue_id")
    reference = pl.col("dialogue_id").replace_strict(answers)
    told = pl.DataFrame(turns).with_columns(
        answer=pl.when(is_last).then(reference).otherwise("answer")
    )
    built = build_in_memory({"turns": conform("turns", told.to_arrow())}, settings, UP_TO_PATHS)
    return pl.DataFrame(built["paths"]).filter(is_last).to_arrow()


def write_oracle_shard(
    shard: str, tables: Path, out: Path, answers: Mapping[str, str], settings: GraphSettings
) -> int:
    paths = oracle_paths(read_shards(tables, "turns", [shard]), answers, settings)
    marked = asdict(settings) | {"oracle": "found from the first reference answer"}
    write_shard(out, "oracle_paths", shard, paths, marked)
    return len(paths)
