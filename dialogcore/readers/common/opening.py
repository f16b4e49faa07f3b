"""Opening a dialogue file as records, whether it is JSON, JSON Lines, CSV or Parquet."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.csv_records import csv_records
from dialogcore.readers.common.fields import as_fields
from dialogcore.readers.common.files import open_bytes, plain_name
from dialogcore.readers.common.json_records import json_records
from dialogcore.readers.common.parquet_records import parquet_records
from dialogcore.readers.common.source import SKIPPED, Entries, Record, Source

_SAMPLE_SIZE = 20
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\["\]])')
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_records(source: Source) -> None:
    """Set a source's records by its file's content. The name only decides for a damaged file."""
    with open_bytes(source.path) as file:
        start, ending = file.read(4096), plain_name(source.path).suffix.lower()
    if start.startswith(_ARCHIVES):
        raise TurnpathError(
            f"{source.path}: is a spreadsheet or a zip archive. Save a spreadsheet as CSV UTF-8, "
            "and unpack an archive."
        )
    if start.startswith(b"PAR1") or (ending in (".parquet", ".pq") and b"\0" in start):
        entries = parquet_records(source)
    elif _JSON_START.match(start) or ending in (".json", ".jsonl", ".ndjson"):
        entries = json_records(source)
    else:
        entries = csv_records(source)
    records = _numbered(entries, source)
    first = list(islice(records, _SAMPLE_SIZE))
    source.records, source.sample = chain(first, records), [record.fields for record in first]


def _numbered(entries: Entries, source: Source) -> Iterator[Record]:
    for number, (place, entry) in enumerate(entries, start=1):
        if entry is not SKIPPED:
            with source.checking(place):
                yield Record(place, as_fields(entry, source.options), number)
