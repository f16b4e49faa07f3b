"""The graph steps in order, and running them on a shard in memory or on disk."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa

from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.storage.tables import conform, read_settings, read_shards, shard_path, write_shard
from pdc.graph.settings import GraphSettings, StepResult


@dataclass(frozen=True)
class Step:
    reads: tuple[str, ...]
    writes: tuple[str, ...]


STEPS = {
    "tokens": Step(reads=("turns",), writes=("tokens",)),
    "mentions": Step(reads=("tokens",), writes=("mentions",)),
    "subnodes": Step(reads=("tokens", "mentions"), writes=("subnodes",)),
    "links": Step(reads=("turns", "tokens", "subnodes"), writes=("links", "edges")),
    "paths": Step(reads=("turns", "links", "edges"), writes=("paths",)),
}
UP_TO_EDGES = tuple(step for step in STEPS if step != "paths")


def run_step(step: str, tables: Mapping[str, pa.Table], settings: GraphSettings) -> StepResult:
    read = {name: tables[name] for name in STEPS[step].reads}
    return blaming_dialogue(partial(_apply, step, settings), read)


def _apply(step: str, settings: GraphSettings, tables: Mapping[str, pa.Table]) -> StepResult:
    given = {name: pl.DataFrame(rows) for name, rows in tables.items()}
    # Each step imports its own libraries, which take seconds to load.
    match step:
        case "tokens":
            from pdc.graph.parsing import parse_turns

            return parse_turns(given["turns"], settings)
        case "mentions":
            from pdc.graph.coreference.mentions import resolve_pronouns

            return resolve_pronouns(given["tokens"], settings)
        case "subnodes":
            from pdc.graph.subnodes import find_subnodes

            return find_subnodes(given["tokens"], given["mentions"], settings)
        case "links":
            from pdc.graph.links import link_subnodes

            return link_subnodes(given["turns"], given["tokens"], given["subnodes"], settings)
        case _:
            from pdc.graph.paths import find_paths

            return find_paths(given["turns"], given["links"], given["edges"], settings)


def build_in_memory(
    tables: Mapping[str, pa.Table], settings: GraphSettings, steps: Iterable[str] = STEPS
) -> dict[str, pa.Table]:
    built = dict(tables)
    for step in steps:
        result = run_step(step, built, settings)
        built |= {name: conform(name, rows) for name, rows in result.tables.items()}
    return built


def build_shard(
    step: str, shard: str, source: Path, out: Path, settings: GraphSettings
) -> Counter[str]:
    """Run one step from the tables in `source` to those in `out`, and count what it did."""
    given = {name: read_shards(source, name, [shard]) for name in STEPS[step].reads}
    result = run_step(step, given, settings)
    used: dict[str, object] = {}
    for name in given:
        used |= read_settings(shard_path(source, name, shard))
    for name, rows in result.tables.items():
        write_shard(out, name, shard, rows, used | result.settings)
    counts = Counter({f"{name}_in": len(rows) for name, rows in given.items()})
    counts.update({f"{name}_out": len(rows) for name, rows in result.tables.items()})
    counts.update(result.counts)
    return counts
