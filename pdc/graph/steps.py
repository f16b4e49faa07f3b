"""The graph steps in order, and running them on a shard in memory or on disk."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path

import polars as pl
import pyarrow as pa

from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.storage.tables import conform, read_settings, read_shards, shard_path, write_shard
from pdc.graph.declarations import STEPS, Step, declared_step
from pdc.graph.notices import log_notices
from pdc.graph.settings import GraphSettings, StepResult


def run_step(step: str, tables: Mapping[str, pa.Table], settings: GraphSettings) -> StepResult:
    declared = declared_step(step, settings)
    names = [*declared.reads, *(name for name in declared.reuses if name in tables)]
    return blaming_dialogue(partial(_apply, declared, settings), {n: tables[n] for n in names})


def _apply(step: Step, settings: GraphSettings, tables: Mapping[str, pa.Table]) -> StepResult:
    given = {name: pl.DataFrame(rows) for name, rows in tables.items()}
    function = getattr(import_module(step.module), step.function)
    return function(**given, settings=settings)


def build_in_memory(
    tables: Mapping[str, pa.Table],
    settings: GraphSettings,
    steps: Iterable[str] = STEPS,
    counts: Counter[str] | None = None,
) -> dict[str, pa.Table]:
    """Give the tables with those of the steps. Without `counts` to add to, log any notices."""
    built = dict(tables)
    for step in steps:
        result = run_step(step, built, settings)
        built |= {name: conform(name, rows) for name, rows in result.tables.items()}
        if counts is None:
            log_notices(result.counts)
        else:
            counts.update(result.counts)
    return built


def build_shard(
    step: str, shard: str, source: Path, out: Path, settings: GraphSettings
) -> Counter[str]:
    """Run one step from the tables in `source` to those in `out`, and count what it did."""
    declared = declared_step(step, settings)
    given = {name: read_shards(source, name, [shard]) for name in declared.reads}
    built = (name for name in declared.reuses if shard_path(out, name, shard).exists())
    result = run_step(step, given | {n: read_shards(out, n, [shard]) for n in built}, settings)
    used: dict[str, object] = {}
    for name in given:
        used |= read_settings(shard_path(source, name, shard))
    for name, rows in result.tables.items():
        write_shard(out, name, shard, rows, used | result.settings)
    counts = Counter({f"{name}_in": len(rows) for name, rows in given.items()})
    counts.update({f"{name}_out": len(rows) for name, rows in result.tables.items()})
    counts.update(result.counts)
    return counts
