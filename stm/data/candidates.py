"""A split's candidate texts, kept so that a shard pays only for those that it offers."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from dialogcore.storage.files import published_file


def candidate_texts(candidates: pa.Table) -> pa.Array:
    """Give the texts of a split's `candidates` table as one array, in the order of their numbers.

    Arrow's `take` would join the chunks of a table's column again at every call.
    """
    wide = pa.schema([("candidate", pa.int64()), ("text", pa.large_string())])
    return candidates.select(wide.names).cast(wide).sort_by("candidate")["text"].combine_chunks()


def write_texts(texts: pa.Array, path: Path) -> None:
    """Write the texts uncompressed, so that workers can map the file into memory."""
    batch = pa.record_batch({"text": texts})
    with published_file(path) as draft, pa.ipc.new_file(str(draft), batch.schema) as out:
        out.write(batch)


def map_texts(path: Path) -> pa.Array:
    """Give the texts that `write_texts` wrote. Each is read from the disk only when it is used."""
    return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)["text"]


def with_own_candidates(shard: Mapping[str, pa.Table], texts: pa.Array) -> dict[str, pa.Table]:
    """Give the shard with a `candidates` table of only those that it offers, numbered from 0."""
    options = shard["options"]
    offered, numbers = np.unique(options["candidate"].to_numpy(), return_inverse=True)
    column = options.column_names.index("candidate")
    return {
        **shard,
        "options": options.set_column(column, "candidate", [numbers]),
        "candidates": pa.table({"candidate": np.arange(len(offered)), "text": texts.take(offered)}),
    }
