"""A tables folder's README.md: what it holds, in the form of a Hugging Face dataset card."""

import hashlib
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from dialogcore.reports.markdown import literal, markdown_table
from dialogcore.runtime.sources import package_version
from dialogcore.storage.files import published_file
from dialogcore.storage.schemas import TABLES
from dialogcore.storage.tables import (
    FORMAT_VERSION,
    list_shards,
    read_settings,
    shard_path,
    shard_split,
)

CARD = "README.md"
_ROWS = {
    "dialogues": "a dialogue",
    "turns": "a turn, with its text as given",
    "candidates": "a distinct candidate text of a split",
    "options": "a candidate offered in an example",
    "tokens": "a parsed token; `token` and `head` count from 0 in the utterance",
    "mentions": "a pronoun, with the noun that it was resolved to",
    "subnodes": "a merged phrase; `subnode` is unique in the dialogue",
    "links": "two similar sub-nodes; the source is in the later turn",
    "edges": "two linked turns; `similarity` is null if only the source's question links",
    "paths": "one of a turn's tied best paths, which covers `covered` sub-nodes of its answer",
    "relevance": "an earlier turn that `source` needs; the columns after `score` add up to it",
    "oracle_paths": "a path as in `paths`, but found from a test set's reference answer",
}
_OPENING = """\
# Turnpath tables

Written by Turnpath {version}, in table format {format}. Each table is a folder of flat Parquet
files. `split` and `dialogue_id` together name a dialogue, and `turn` counts from 1.

```python
polars.read_parquet("FOLDER/{table}/*.parquet")
duckdb.sql("FROM 'FOLDER/{table}/*.parquet'")
datasets.load_dataset("FOLDER", "{table}")
```"""
_GRAPH = """\
A dialogue's graph at turn t has turns 1 to t. Of the `edges` with its `split` and `dialogue_id`,
it has those with `source` < t, and those with `source` = t and `from_question`, which weigh their
`question_similarity` or `question_strength`. Add self loops and reverse edges on loading. A turn's
`paths` come from its answer. A turn with `asked_after` is a side question: it sees the turns up to
that one, and no other turn sees it."""

_Shards = dict[str, list[tuple[Path, int]]]
"""For each split, its files with their counts of rows."""


def write_card(folder: Path) -> None:
    """Describe the tables that are in the folder."""
    tables = {table: _shards(folder, table) for table in TABLES if (folder / table).is_dir()}
    splits = list(next(iter(tables.values())))
    settings: dict[str, Any] = {}
    for shards in tables.values():
        settings |= read_settings(shards[splits[0]][0][0])
    counts = (
        [f"`{table}`", *(f"{sum(n for _, n in shards[split]):,}" for split in splits)]
        for table, shards in tables.items()
    )
    example = "edges" if "edges" in tables else next(iter(tables))
    version = package_version("turnpath")
    parts = [
        f"---\n{_front_matter(folder, tables)}\n---",
        _OPENING.format(version=version, format=FORMAT_VERSION, table=example),
        *([_GRAPH] if "edges" in tables else []),
        "## Rows",
        markdown_table([["table", *map(literal, splits)], *counts]),
        *(["## Settings and models", _settings(settings)] if settings else []),
        "## Schemas",
        *map(_schema, tables),
    ]
    with published_file(folder / CARD) as draft:
        draft.write_bytes(_signed("\n\n".join(parts).encode() + b"\n\n"))


def is_own_card(path: Path) -> bool:
    """Tell whether Turnpath wrote this card, and nobody has added to it since."""
    content = path.read_bytes()
    return content == _signed(content.rpartition(b"<!--")[0])


def _signed(text: bytes) -> bytes:
    return text + f"<!-- generated {hashlib.sha256(text).hexdigest()[:16]} -->\n".encode()


def _shards(folder: Path, table: str) -> _Shards:
    shards = defaultdict(list)
    for shard in list_shards(folder, table):
        path = shard_path(folder, table, shard)
        shards[shard_split(shard)].append((path, pq.read_metadata(path).num_rows))
    return shards


def _front_matter(folder: Path, tables: dict[str, _Shards]) -> str:
    """Give a configuration for each table. `datasets` refuses a split that has no rows."""
    names = _plain_names(list(next(iter(tables.values()))))
    lines = ["language: [en]", "configs:"]
    for table, shards in tables.items():
        files = (
            (split, [path.relative_to(folder).as_posix() for path, rows in listed if rows])
            for split, listed in shards.items()
        )
        if filled := [{"split": names[split], "path": paths} for split, paths in files if paths]:
            lines += [f"- config_name: {table}", f"  data_files: {json.dumps(filled)}"]
    return "\n".join(lines)


def _plain_names(splits: list[str]) -> dict[str, str]:
    """Name the splits for `datasets`, which takes only word characters and reserves "all"."""
    names: dict[str, str] = {}
    for split in splits:
        name = re.sub(r"\W", "_", split, flags=re.ASCII)
        while name in names.values() or name.lower() == "all":
            name += "_"
        names[split] = name
    return names


def _settings(settings: dict[str, Any]) -> str:
    rows = (
        [f"`{name}`", literal(value if isinstance(value, str) else json.dumps(value))]
        for name, value in sorted(settings.items())
    )
    return markdown_table([["setting", "value"], *rows])


def _schema(table: str) -> str:
    columns = (
        [f"`{field.name}`", f"`{field.type}`" + (", or null" if field.nullable else "")]
        for field in TABLES[table].schema
    )
    listing = markdown_table([["column", "type"], *columns])
    return f"### `{table}`\n\nA row is {_ROWS[table]}.\n\n{listing}"
