"""QMSum (Zhong et al., NAACL 2021): meetings, whose queries are side questions.

It is published as a JSON file for each meeting, and as JSON Lines.
"""

from collections.abc import Iterator
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.readers.chat import draft_benchmark
from dialogcore.readers.common.fields import as_fields, as_objects
from dialogcore.readers.common.files import open_bytes, plain_name
from dialogcore.readers.common.pairing import Draft
from dialogcore.readers.common.source import BadRecord, Fields, Record, Source
from dialogcore.readers.json_input import WINDOW, JsonStream

_MESSAGES = "meeting_transcripts"
_QUERIES = {"general": "general_query_list", "specific": "specific_query_list"}


def is_folder(path: Path) -> bool:
    """Tell whether one of a folder's first JSON files is a meeting."""
    for file in _files(path)[:3]:
        with open_bytes(file) as opened:
            if f'"{_MESSAGES}"'.encode() in opened.read(WINDOW):
                return True
    return False


def matches(source: Source) -> bool:
    records = (source.document or {}, *source.sample)
    return any(_MESSAGES in record for record in records) or is_folder(source.path)


def read(source: Source) -> Iterator[Draft]:
    for record in _meetings(source):
        with source.checking(record.place):
            given = as_fields(record.fields, source.options)
            said = as_objects(given.pop(_MESSAGES, None), _MESSAGES)
            queries = [
                (f"{name}[{n}]", query | {"query_type": kind}, _in_spans(query, len(said)))
                for kind, name in _QUERIES.items()
                for n, query in enumerate(as_objects(given.pop(name, []), name))
            ]
            messages = [message | {"utterance_id": n} for n, message in enumerate(said)]
            chat = record._replace(fields=given | {"messages": messages})
            yield draft_benchmark(chat, queries, "utterance_id", source)


def _files(folder: Path) -> list[Path]:
    files = (*folder.glob("*.json"), *folder.glob("*.json.gz"))
    return sorted(file for file in files if file.is_file() and not file.name.startswith("."))


def _meetings(source: Source) -> Iterator[Record]:
    """Yield the records. A meeting that has a file of its own is named after it."""
    if source.document and _MESSAGES in source.document:
        yield Record("line 1", {"id": plain_name(source.path).stem} | source.document)
    elif not source.path.is_dir():
        yield from source.records
    for file in _files(source.path):
        try:
            meeting = JsonStream(file, source.counts).whole()
        except TurnpathError as error:
            source.reject(str(error).replace(str(file), file.name, 1))
            continue
        is_object = isinstance(meeting, dict)
        yield Record(file.name, {"id": plain_name(file).stem} | meeting if is_object else meeting)


def _in_spans(query: Fields, count: int) -> list[int] | None:
    """Give the utterances in a query's spans, which count from 0 and include both ends."""
    if (spans := query.get("relevant_text_span")) is None:
        return None
    try:
        ends = [(max(int(first), 0), min(int(last), count - 1)) for first, last in spans]
    except (TypeError, ValueError, OverflowError):
        raise BadRecord(
            f'relevant_text_span: should be a list of pairs such as [["0", "90"]], but is '
            f"{spans!r:.40}. Correct it."
        ) from None
    return [number for first, last in ends for number in range(first, last + 1)]
