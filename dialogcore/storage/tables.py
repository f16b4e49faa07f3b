"""Parquet tables on disk: `DIR/<table>/<shard>.parquet`, one split to a shard."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq

from dialogcore.errors import TurnpathError, require_known_format
from dialogcore.storage.files import published_file
from dialogcore.storage.schemas import TABLES

FORMAT_VERSION = 3
_METADATA_KEY = b"turnpath"
# Earlier formats lack some columns. They are null, but for `exact`: format 1 never stopped early.
_MISSING_VALUES = {"exact": True}


def shard_name(split: str, number: int) -> str:
    return f"part-{quote(split, safe='')}-{number:05d}"


def shard_split(shard: str) -> str:
    return unquote(shard.removeprefix("part-").rpartition("-")[0])


def shard_path(folder: Path, table: str, shard: str) -> Path:
    return folder / table / f"{shard}.parquet"


def list_shards(folder: Path, table: str, split: str | None = None) -> list[str]:
    shards = sorted(path.stem for path in (folder / table).glob("*.parquet"))
    chosen = [shard for shard in shards if split in (None, shard_split(shard))]
    if not chosen:
        wanted = f"split '{split}'" if split else "Parquet files"
        raise TurnpathError(
            f"{folder / table}: has no {wanted}. Build it with `dvc repro` or `turnpath graphs`."
        )
    return chosen


def from_rows(table: str, rows: Sequence[Sequence[Any]]) -> pa.Table:
    """Build a table from rows in the schema's order. They may omit optional columns at the end."""
    schema = TABLES[table].schema
    if not rows:
        return schema.empty_table()
    columns = list(zip(*rows, strict=True))
    return _with_every_column(
        table, pa.table(columns, schema=pa.schema(list(schema)[: len(columns)]))
    )


def _with_every_column(table: str, rows: pa.Table) -> pa.Table:
    for field in TABLES[table].schema:
        if field.name not in rows.column_names:
            value = pa.scalar(_MISSING_VALUES.get(field.name), field.type)
            rows = rows.append_column(field, pa.repeat(value, len(rows)))
    return rows


def conform(table: str, rows: pa.Table) -> pa.Table:
    """Give the rows in the table's schema and order. `turns` keeps the user's own columns."""
    spec = TABLES[table]
    own = set(rows.column_names) - set(spec.schema.names) if table == "turns" else ()
    schema = pa.schema([*spec.schema, *((name, pa.string()) for name in sorted(own))])
    return rows.select(schema.names).cast(schema).sort_by(spec.order)


def validated(table: str, rows: pa.Table) -> pa.Table:
    """Conform a plug-in's rows. A ValueError names a missing column, or a wrong or double row."""
    spec = TABLES[table]
    if missing := [name for name in spec.schema.names if name not in rows.column_names]:
        raise ValueError(f"`{table}` lacks the columns {', '.join(missing)}.")
    try:
        rows = conform(table, rows)
    except (ValueError, pa.ArrowException) as error:
        raise ValueError(f"`{table}` has a value that doesn't fit its column. {error}") from None
    counted = rows.group_by([name for name, _ in spec.order]).aggregate([([], "count_all")])
    for row in counted.sort_by([("count_all", "descending")])[:1].to_pylist():
        if row.pop("count_all") > 1:
            raise ValueError(f"`{table}` has more than one row with {row}.")
    return rows


def write_shard(
    folder: Path, table: str, shard: str, rows: pa.Table, settings: Mapping[str, Any]
) -> None:
    about = {"format_version": FORMAT_VERSION, "table": table, "settings": settings}
    labelled = conform(table, rows).replace_schema_metadata(
        {_METADATA_KEY: json.dumps(about, sort_keys=True)}
    )
    with published_file(shard_path(folder, table, shard)) as draft:
        pq.write_table(labelled, draft, compression="zstd")


def write_split(shards: Iterable[Mapping[str, pa.Table]], split: str, folder: Path) -> Counter[str]:
    """Write what a file reader yields, and count the rows."""
    counts: Counter[str] = Counter()
    for number, shard in enumerate(shards):
        for table, rows in shard.items():
            write_shard(folder, table, shard_name(split, number), rows, settings={})
            counts[f"{table}_out"] += len(rows)
    return counts


def unify_shards(folder: Path, table: str = "turns") -> None:
    """Give every shard of a table the columns that any of them has, null where it had none.

    Splits may bring different columns of the user's own, and polars, DuckDB and datasets read a
    folder only if its files agree. A shard that lacks nothing is left untouched.
    """
    paths = {shard: shard_path(folder, table, shard) for shard in list_shards(folder, table)}
    present = {shard: set(pq.read_schema(path).names) for shard, path in paths.items()}
    every = set[str]().union(*present.values())
    for shard, path in paths.items():
        if present[shard] != every:
            rows = read_shards(folder, table, [shard])
            for name in every.difference(rows.column_names):
                rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
            write_shard(folder, table, shard, rows, read_settings(path))


def read_settings(path: Path) -> dict[str, Any]:
    """Give the settings that a shard was built with, or refuse a file that this code can't read."""
    try:
        metadata = pq.read_schema(path).metadata or {}
    except pa.ArrowInvalid as error:
        raise TurnpathError(f"{path}: not a whole Parquet file ({error}). Rebuild it.") from None
    if _METADATA_KEY not in metadata:
        raise TurnpathError(f"{path}: not written by Turnpath. Move it out of the tables folder.")
    about = json.loads(metadata[_METADATA_KEY])
    require_known_format(path, "table", about["format_version"], FORMAT_VERSION)
    return about["settings"]


def graph_record(folder: Path) -> dict[str, Any]:
    """Give the settings of every graph step, which the last table gathers."""
    return read_settings(shard_path(folder, "paths", list_shards(folder, "paths")[0]))


def read_shards(folder: Path, table: str, shards: Iterable[str]) -> pa.Table:
    parts = []
    for shard in shards:
        path = shard_path(folder, table, shard)
        read_settings(path)
        parts.append(_with_every_column(table, pq.ParquetFile(path).read()))
    return pa.concat_tables(parts, promote_options="default")


def read_table(folder: str | Path, table: str, split: str | None = None) -> pa.Table:
    """Load one table of a tables folder, whole or for one split."""
    return read_shards(Path(folder), table, list_shards(Path(folder), table, split))
