"""Opening a dialogue file as records, whether it is JSON, JSON Lines, CSV or Parquet."""

from collections import Counter
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.csv_records import csv_records
from dialogcore.readers.common.json_records import json_records, looks_like_json
from dialogcore.readers.common.parquet_records import parquet_records
from dialogcore.readers.common.source import Source
from dialogcore.readers.json_input import read_bytes
from dialogcore.readers.options import ReadOptions

_ARCHIVES = (b"PK", b"\xd0\xcf\x11\xe0")
_ARCHIVE_ENDINGS = (".xlsx", ".xls", ".ods", ".zip")


def plain_name(path: Path) -> Path:
    """Give the path as it would be if the file weren't gzipped."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def open_source(path: Path, options: ReadOptions, counts: Counter[str]) -> Source:
    """Open a file by its content. Its name's ending only decides for a damaged file."""
    source = Source(path, options, counts)
    if path.is_dir():
        return source
    content, ending = read_bytes(path), plain_name(path).suffix.lower()
    if content.startswith(b"PAR1"):
        records = parquet_records
    elif looks_like_json(content):
        records = json_records
    elif content.startswith(_ARCHIVES) and (b"\0" in content[:64] or ending in _ARCHIVE_ENDINGS):
        raise TurnpathError(
            f"{path}: is a spreadsheet or a zip archive. Save a spreadsheet as CSV UTF-8, and "
            "unpack an archive."
        )
    elif ending in (".parquet", ".pq") and b"\0" in content:
        records = parquet_records
    else:
        records = json_records if ending in (".json", ".jsonl", ".ndjson") else csv_records
    source.set_records(records(source, content))
    return source
