"""The rows of a Parquet file."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import MESSAGES, as_fields, field_names, snake_case
from dialogcore.readers.common.source import BadRecord, Records, Source
from dialogcore.readers.json_input import MAX_FILE_BYTES


def parquet_records(source: Source, content: bytes) -> Records:
    """Yield the rows that aren't empty, with every flat column as text."""
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
            raise TurnpathError(
                f"{source.path}: unpacks to over the limit of {MAX_FILE_BYTES // 2**20} MiB. "
                "Split it."
            )
        names = field_names(tuple(file.schema_arrow.names))
        columns = {}
        for name, column in zip(names, file.read().columns, strict=True):
            if (readable := _readable(name, column, source)) is None:
                source.counts[f"columns_left_out_as_not_text: {name}"] = 1
            else:
                columns[name] = readable
    except BadRecord as fault:
        raise TurnpathError(f"{source.path}: {fault}") from None
    except (pa.ArrowException, OSError) as error:
        raise TurnpathError(
            f"{source.path}: can't be read as Parquet ({error}). Give one whole Parquet file."
        ) from None
    rows = (row for batch in pa.table(columns).to_batches(10_000) for row in batch.to_pylist())
    for number, row in enumerate(rows, start=1):
        if any(row.values()):
            yield f"row {number}", as_fields(row, source.options)


def _readable(name: str, column: pa.ChunkedArray, source: Source) -> pa.ChunkedArray | None:
    """Give a column as text or nested values, or None if it holds bytes, such as pictures."""
    if pa.types.is_nested(column.type):
        named = (snake_case(field.split(".")[0]) for field in source.options.named_fields())
        return column if name in {*MESSAGES, *named} or not _holds_bytes(column.type) else None
    try:
        if pa.types.is_floating(column.type):
            # pandas stores a missing value as NaN.
            column = pc.if_else(pc.is_nan(column), None, column)
        return column.cast(pa.large_string())
    except pa.ArrowException:
        return None


def _holds_bytes(kind: pa.DataType) -> bool:
    inner = (kind.field(index).type for index in range(kind.num_fields))
    return kind in (pa.binary(), pa.large_binary()) or any(map(_holds_bytes, inner))
