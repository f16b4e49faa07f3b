"""ConvoKit corpus folders. Each conversation is a dialogue, and each utterance a message."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import as_id, dialogue_values, field_names, snake_case
from dialogcore.readers.common.messages import find_layout
from dialogcore.readers.common.opening import open_records
from dialogcore.readers.common.pairing import Draft, add_items, sort_key, usable_keys
from dialogcore.readers.common.source import BadRecord, Fields, Record, Source
from dialogcore.readers.json_input import JsonStream
from dialogcore.storage.spool import Spool
from dialogcore.transcripts import Transcript

_UTTERANCES = ("utterances.jsonl", "utterances.json", "utterances.jsonl.gz", "utterances.json.gz")
# ConvoKit writes this where it has pickled a value. Pickles can run code, so they stay unread.
_PICKLED = "<##bin{"


def utterances_file(folder: Path) -> Path | None:
    """Give the file of a corpus folder's utterances, or None for any other path."""
    return next((folder / name for name in _UTTERANCES if (folder / name).is_file()), None)


def matches(source: Source) -> bool:
    """Take a corpus folder, or its utterances on their own."""
    keys = {"id", "text", "meta", "reply_to"}
    return bool(utterances_file(source.path)) or any(
        record.keys() >= keys and record.keys() & {"conversation_id", "root"}
        for record in source.sample
        if isinstance(record.get("meta"), dict) and not source.options.id_field
    )


def read(source: Source) -> Iterator[Draft]:
    about: dict[str, Any] = {}
    if file := utterances_file(source.path):
        about, source.path = _conversations(source), file
        open_records(source)
    conversations = Spool[Record]()
    for record in source.records:
        with source.checking(record.place):
            item = _utterance(record.fields, source)
            key = snake_case(source.options.id_field or "conversation_id")
            conversations.add(as_id(item.pop(key, None), key), Record(record.place, item))
    for name, items in conversations.groups():
        meta = about.get(name) or {}
        with source.checking(items[0].place):
            # Early corpora have the metadata directly under the id.
            values = _metadata(meta.get("meta", meta), "conversation", source)
            dialogue = Transcript(name, columns=dialogue_values(values, source.counts))
            layout = find_layout([item.fields for item in items], source)
            ordered = list(_in_order(items, source))
            yield add_items(Draft(items[0].place, dialogue), ordered, layout, source)


def _conversations(source: Source) -> dict[str, Any]:
    if not (path := source.path / "conversations.json").is_file():
        return {}
    about = JsonStream(path, source.counts).whole()
    if not isinstance(about, dict) or not all(isinstance(v, dict) for v in about.values()):
        raise TurnpathError(f"{path}: should map ids to JSON objects. Save the corpus again.")
    return about


def _utterance(record: Fields, source: Source) -> Fields:
    renamed = {"root": "conversation_id", "user": "speaker"}
    item = {renamed.get(key, key): value for key, value in record.items()}
    # These only name matrices that are stored elsewhere.
    item.pop("vectors", None)
    return _metadata(item.pop("meta", None), "meta", source) | item


def _metadata(meta: Any, prefix: str, source: Source) -> Fields:
    if not isinstance(meta, dict):
        return {prefix: meta}
    values = {}
    names = field_names(tuple(f"{prefix}_{key}" for key in meta))
    for name, value in zip(names, meta.values(), strict=True):
        if isinstance(value, str) and value.startswith(_PICKLED):
            source.counts[f"values_left_out_as_pickled: {name}"] += 1
        else:
            values[name] = value
    return values


def _in_order(items: Sequence[Record], source: Source) -> Iterator[Record]:
    """Yield by time, if all have one, or else in file order, but never a reply before its parent.

    Some corpora have no times and list a conversation backwards.
    """
    if order := snake_case(source.options.order_field or ""):
        keys = [sort_key(item.fields.get(order), order) for item in items]
    else:
        keys = usable_keys(items, "timestamp") or [Decimal()] * len(items)
    ids = [str(item.fields.get("id")) for item in items]
    known, replies = set(ids), defaultdict[str | None, list[tuple[Decimal, int]]](list)
    for index, item in enumerate(items):
        parent = item.fields.get("reply_to")
        is_reply = parent is not None and str(parent) in known and str(parent) != ids[index]
        replies[str(parent) if is_reply else None].append((keys[index], index))
    ready = sorted(replies.pop(None, []))
    while ready:
        _, index = heapq.heappop(ready)
        yield items[index]
        for reply in replies.pop(ids[index], []):
            heapq.heappush(ready, reply)
    if replies:
        raise BadRecord(f"the replies to utterance {next(iter(replies))} form a cycle. Correct it.")
