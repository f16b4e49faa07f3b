"""Opening a dialogue file as records, whether it is CSV, JSON, JSON Lines or Parquet."""

import gzip
import io
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import fields
from dialogcore.readers.common.delimited import Row, Table, read_delimited
from dialogcore.readers.common.fields import (
    ANSWER,
    MESSAGES,
    TEXT,
    as_fields,
    from_json_cell,
    snake_case,
)
from dialogcore.readers.common.files import (
    MAX_RECORD_CHARACTERS,
    open_bytes,
    plain_name,
    read_lines,
)
from dialogcore.readers.common.source import SKIPPED, BadRecord, Entries, Fields, Record, Source
from dialogcore.readers.json_input import WINDOW, JsonStream

_SAMPLE_SIZE = 20
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\["\]])')
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TEXTS = (*fields.TEXT, *fields.QUESTION, *fields.MESSAGES)
_OTHERS = (fields.ANSWER, fields.ORDER, fields.ROLE, fields.SPEAKER, ("caption",), ("summary",))
_HEADING = re.compile(r"\s*([^\W\d][\w .#()/-]{0,40})?\s*(?<!\.)")


def open_records(source: Source, entries: Entries | None = None) -> None:
    """Set a source's records: a plug-in's `entries`, or else those of its file."""
    records = _numbered(entries or _entries(source), source)
    first = list(islice(records, _SAMPLE_SIZE))
    source.records, source.sample = chain(first, records), [record.fields for record in first]


def _entries(source: Source) -> Entries:
    """Open a file by its content. The name only decides for a damaged file."""
    with open_bytes(source.path) as file:
        start, ending = file.read(4096), plain_name(source.path).suffix.lower()
    if start.startswith(_ARCHIVES):
        raise TurnpathError(
            f"{source.path}: is a spreadsheet or a zip archive. Save a spreadsheet as CSV UTF-8, "
            "and unpack an archive."
        )
    if start.startswith(b"PAR1") or (ending in (".parquet", ".pq") and b"\0" in start):
        return parquet_records(source)
    if _JSON_START.match(start) or ending in (".json", ".jsonl", ".ndjson"):
        return json_records(source)
    return csv_records(source)


def _numbered(entries: Entries, source: Source) -> Iterator[Record]:
    for number, (place, entry) in enumerate(entries, start=1):
        if entry is not SKIPPED:
            with source.checking(place):
                yield Record(place, as_fields(entry, source.options), number)


def csv_records(source: Source) -> Entries:
    """Yield the rows below the header, by column name. An empty cell is None."""
    chosen = {snake_case(name) for name in source.options.named_fields()}
    table = read_delimited(source.path, partial(_rank_header, chosen))
    if not table.header:
        raise TurnpathError(f"{source.path}: {_why_no_header(table)}")
    if table.titles:
        source.counts["title_rows_left_out"] += table.titles
    headings = table.header.cells
    columns = {index: heading for index, heading in enumerate(headings) if heading.strip()}
    try:
        names = dict(zip(fields.field_names(tuple(columns.values())), columns, strict=True))
    except BadRecord as fault:
        raise TurnpathError(f"{source.path}: line {table.header.line}: {fault}") from None
    id_name = snake_case(source.options.id_field or "") or fields.find(names, fields.ROW_IDS)
    width, widest = max(columns) + 1, 0
    for row in table.rows:
        place, cells = f"line {row.line}", row.cells
        if id_name in names:
            _refuse_swallowed_rows(source, row, table.delimiter, names[id_name])
        # Every row may end in a spare delimiter, but one that does alone has a stray one.
        if not widest and not "".join(cells[width:]).strip():
            widest = max(len(cells), len(headings))
        if len(cells) > widest or "".join(cells[width:]).strip():
            source.reject(
                f"{place}: has more cells than the header's {width}. Put quotes around a text "
                f"that holds {table.delimiter!r}."
            )
            yield place, SKIPPED
            continue
        cells += [""] * (width - len(cells))
        if unnamed := sum(bool(cells[n].strip()) for n in range(width) if n not in columns):
            source.counts["cells_left_out_as_their_column_has_no_name"] += unnamed
        yield place, {name: cells[index] or None for name, index in names.items()}


def _rank_header(chosen: set[str], cells: list[str]) -> int:
    """Score a row as the header, from 0 to 3. A title may happen to hold a column's name."""
    names = set(cells)
    groups = (fields.ROW_IDS, _TEXTS, *_OTHERS, fields.PERSON, fields.TIMESTAMP)
    if len(names & chosen) + sum(bool(names & set(group) - chosen) for group in groups) < 2:
        return bool(names & {*fields.MESSAGES, *chosen})
    return 2 + bool(names & {*_TEXTS, *chosen} and names & {*fields.ROW_IDS, *chosen, "messages"})


def _why_no_header(table: Table) -> str:
    try:
        widest = max(islice(table.rows, 5), key=lambda row: len(row.cells), default=None)
    except TurnpathError:
        widest = Row(1, [], "")
    if not widest:
        return "the file is empty. Copy or save it again."
    if len(widest.cells) > 1 and all(map(_HEADING.fullmatch, widest.cells)):
        return (
            f"has no header that Turnpath knows. The fields of line {widest.line} are "
            f"{fields.listed(map(str.strip, widest.cells))}. {fields.FLAGS}"
        )
    return (
        "has no header row, and is no JSON. A table needs a first row that names its columns, "
        "such as dialogue_id,speaker,text. A chat log in plain text, as WhatsApp exports it, is "
        "not read: convert it to such a table."
    )


def _refuse_swallowed_rows(source: Source, row: Row, delimiter: str, id_index: int) -> None:
    """Refuse a cell that looks like several rows between two stray quotes."""
    lines = row.text.removesuffix("\n").split("\n")
    rows = [line.split(delimiter) for line in lines if line.strip()]
    if len(rows) < 2 or any(not id_index < len(cells) == len(row.cells) for cells in rows):
        return
    first, *others = (cells[id_index].strip() for cells in rows)
    if all(_could_be_id(other, first, delimiter) for other in others):
        raise TurnpathError(
            f"{source.path}: line {row.line}: a quote opens here and closes on line "
            f"{row.line + len(lines) - 1}, but each of these lines looks like a row of its own. If "
            'so, put quotes around each text that holds a quote, and double that one ("""Hello"). '
            "If it is one text, save the file as JSON Lines or Parquet."
        )


def _could_be_id(cell: str, known_id: str, delimiter: str) -> bool:
    # Texts often hold commas, so there the cell must also resemble the row's own id.
    resembles = re.sub(r"\d+", "0", cell) == re.sub(r"\d+", "0", known_id) or (
        len(cell) == len(known_id) and bool(re.fullmatch(r"\S*\d\S*", cell[:200]))
    )
    return bool(cell) and (resembles or delimiter == "\t")


def json_records(source: Source) -> Entries:
    """Yield a record for each line, or for each item of the file's array."""
    for place, item in _lines(source) if _is_json_lines(source) else _values(source):
        # A bare list can only be a dialogue's messages.
        listing = source.options.messages_field or "messages"
        yield place, {listing: item} if isinstance(item, list) else item


def _is_json_lines(source: Source) -> bool:
    """Tell by the first two lines, of which one may be damaged."""
    top = list(islice(filter(None, map(str.strip, read_lines(source.path, 16 * WINDOW))), 2))
    is_whole = (isinstance(from_json_cell(line), dict | list) for line in top)
    return len(top) == 2 and (next(is_whole) or (next(is_whole) and top[0][-1] not in "[{,:"))


def _lines(source: Source) -> Entries:
    for number, line in enumerate(read_lines(source.path), start=1):
        if text := line.rstrip():
            try:
                yield f"line {number}", JsonStream(source.path, source.counts, text, number).whole()
            except TurnpathError as error:
                source.reject(str(error))
                yield f"line {number}", SKIPPED


def _values(source: Source) -> Entries:
    stream = JsonStream(source.path, source.counts)
    if stream.peek() == "[":
        yield from ((f"line {line}, [{n}]", item) for n, (line, item) in enumerate(stream.items()))
        return
    place, first = f"line {stream.line}", stream.value()
    if isinstance(first, dict) and not stream.peek():
        source.document = first
        yield from _held_records(first, source) or [(place, first)]
        return
    yield place, first
    while stream.peek():
        yield f"line {stream.line}", stream.value()


def _held_records(document: Fields, source: Source) -> list[tuple[str, Any]]:
    """Give the records that an object wraps, as {"data": [...]} does, or holds under their ids."""
    chosen = source.options.messages_field
    listings = {snake_case(chosen), snake_case(chosen.split(".")[0])} if chosen else set(MESSAGES)
    lists = dict(_lists_of_objects(document))
    wrapped = [key for key, items in lists.items() if _is_chat(items[0], listings)]
    # Lists of different names, such as `train` and `test`, must not be run together.
    if len({key.rpartition(".")[2] for key in wrapped}) > 1:
        raise TurnpathError(
            f"{source.path}: has several lists of dialogues ({fields.listed(wrapped)}). Save each "
            "as a file of its own."
        )
    is_record = not {*listings, *TEXT, *ANSWER}.isdisjoint(map(snake_case, document))
    if not is_record and not wrapped:
        wrapped = list(lists) if len(lists) == 1 and lists.keys() <= document.keys() else []
    if wrapped:
        # An account's export has its chats deeper down, among much else.
        source.is_export = wrapped[0] not in document
        return [(f"{key}[{n}]", item) for key in wrapped for n, item in enumerate(lists[key])]
    if is_record or not all(isinstance(value, dict | list) for value in document.values()):
        return []
    return [
        (f"[{key!r}]", {"id": key} | (item if isinstance(item, dict) else {"messages": item}))
        for key, item in document.items()
    ]


def _is_chat(item: Fields, listings: set[str]) -> bool:
    """Tell a chat from a message, which may list replies too, but has a text of its own."""
    lists = {snake_case(name) for name, value in item.items() if isinstance(value, list)}
    return bool(lists & listings) and ("messages" in lists or item.keys().isdisjoint(TEXT))


def _lists_of_objects(node: Fields, depth: int = 2) -> Iterator[tuple[str, list[Any]]]:
    for key, value in node.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield key, value
        elif isinstance(value, dict) and depth > 1:
            yield from ((f"{key}.{k}", items) for k, items in _lists_of_objects(value, depth - 1))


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
