"""The rows of a Parquet file."""

import gzip
import io
import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import MESSAGES, from_json_cell, snake_case
from dialogcore.readers.common.files import MAX_RECORD_CHARACTERS, open_bytes
from dialogcore.readers.common.source import Entries, Source


def parquet_records(source: Source) -> Entries:
    """Yield the rows that aren't empty, with every flat column as text."""
    with open_bytes(source.path) as opened:
        # Parquet is read out of order, and gzip would unpack from the start for each step back.
        if isinstance(opened, gzip.GzipFile):
            opened = io.BytesIO(opened.read(MAX_RECORD_CHARACTERS))
        try:
            file = pq.ParquetFile(opened, buffer_size=2**20, pre_buffer=False)
            about = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            features = about.get("info", {}).get("features")
            batches = (_readable(b, source) for b in file.iter_batches(64, use_threads=False))
            for number, row in enumerate((r for b in batches for r in b.to_pylist()), start=1):
                if any(row.values()):
                    yield f"row {number}", _decoded(row, features)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise TurnpathError(
                f"{source.path}: can't be read as Parquet ({error}). Give one whole Parquet file, "
                "not gzipped."
            ) from None


def _readable(batch: pa.RecordBatch, source: Source) -> pa.Table:
    """Give the columns as text or nested values, without those of bytes, such as pictures."""
    named = {*MESSAGES, *(snake_case(name.split(".")[0]) for name in source.options.named_fields())}
    columns = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if name in columns:
            raise TurnpathError(f"{source.path}: has two columns named {name}. Keep one.")
        if pa.types.is_floating(column.type):
            # pandas stores a missing value as NaN.
            column = pc.if_else(pc.is_nan(column), None, column)
        is_wanted = snake_case(name) in named or not _holds_bytes(column.type)
        try:
            is_kept_nested = pa.types.is_nested(column.type) and is_wanted
            columns[name] = column if is_kept_nested else column.cast(pa.large_string())
        except pa.ArrowException:
            source.counts[f"columns_left_out_as_not_text: {snake_case(name)}"] = 1
    return pa.table(columns)


def _holds_bytes(kind: pa.DataType) -> bool:
    inner = (kind.field(index).type for index in range(kind.num_fields))
    return kind in (pa.binary(), pa.large_binary()) or any(map(_holds_bytes, inner))


def _decoded(value: Any, feature: Any) -> Any:
    """Undo what Hugging Face's `datasets` does to a feature: labels as numbers, JSON as text."""
    match feature, value:
        case (([inner] | {"_type": str(), "feature": inner}), _):
            return _decoded(value, inner)
        case dict(), list():
            return [_decoded(item, feature) for item in value]
        case {"_type": "ClassLabel", "names": names}, int() | str():
            return names[int(value)] if 0 <= int(value) < len(names) else None
        case {"_type": "Json"}, str():
            return from_json_cell(value)
        case dict(), dict():
            return {key: _decoded(item, feature.get(key)) for key, item in value.items()}
    return value
