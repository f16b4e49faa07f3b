"""ConvoKit corpus folders. Each conversation is a dialogue, and each utterance a message."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.columns import OF_DIALOGUE, own_values
from dialogcore.readers.common.fields import as_id, field_names, snake_case
from dialogcore.readers.common.items import sort_key
from dialogcore.readers.common.messages import Message, find_layout, read_message
from dialogcore.readers.common.opening import open_source
from dialogcore.readers.common.pairing import Draft, to_transcripts
from dialogcore.readers.common.source import BadRecord, Fields, Source
from dialogcore.readers.json_input import parse_json, read_bytes
from dialogcore.transcripts import Transcript

_UTTERANCES = ("utterances.jsonl", "utterances.json", "utterances.jsonl.gz", "utterances.json.gz")
# ConvoKit writes this where it has pickled a value. Pickles can run code, so they stay unread.
_PICKLED = "<##bin{"
_Placed = tuple[str, Fields]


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


def read(source: Source) -> list[Transcript]:
    about: dict[str, Any] = {}
    folder = source
    if file := utterances_file(source.path):
        about = _conversations(source)
        source = open_source(file, source.options, source.counts)
    options = source.options
    conversations: dict[str, list[_Placed]] = defaultdict(list)
    for place, record in source.records:
        with source.checking(place):
            item = _utterance(record, source)
            key = snake_case(options.id_field or "conversation_id")
            conversations[as_id(item.pop(key, None), key)].append((place, item))
    drafts = []
    for name, placed in conversations.items():
        meta = about.get(name) or {}
        # Early corpora have the metadata directly under the id.
        values = _metadata(meta.get("meta", meta), "conversation", source)
        columns = {OF_DIALOGUE + k: v for k, v in own_values(values, source.counts).items()}
        with source.checking(placed[0][0]):
            messages = _messages(list(_in_order(placed, source)), source)
            drafts.append(Draft(placed[0][0], Transcript(name, columns=columns), messages))
    dialogues = to_transcripts(drafts, source)
    folder.first_fault = source.first_fault
    return dialogues


def _conversations(source: Source) -> dict[str, Any]:
    if not (path := source.path / "conversations.json").is_file():
        return {}
    about = parse_json(path, read_bytes(path), source.counts)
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


def _in_order(placed: Sequence[_Placed], source: Source) -> Iterator[_Placed]:
    """Yield by time, if all have one, or else in file order, but never a reply before its parent.

    Some corpora have no times and list a conversation backwards.
    """
    order = snake_case(source.options.order_field or "timestamp")
    try:
        keys: list[Any] = [sort_key(item.get(order), order) for _, item in placed]
    except BadRecord:
        if source.options.order_field:
            raise
        keys = [0] * len(placed)
    ids = {str(item.get("id")) for _, item in placed}
    replies: dict[str | None, list[tuple[Any, int]]] = defaultdict(list)
    for index, (_, item) in enumerate(placed):
        parent = item.get("reply_to")
        is_reply = parent is not None and str(parent) in ids and parent != item.get("id")
        replies[str(parent) if is_reply else None].append((keys[index], index))
    ready = sorted(replies.pop(None, []))
    while ready:
        _, index = heapq.heappop(ready)
        yield placed[index]
        for reply in replies.pop(str(placed[index][1].get("id")), []):
            heapq.heappush(ready, reply)
    if replies:
        raise BadRecord(f"the replies to utterance {next(iter(replies))} form a cycle. Correct it.")


def _messages(placed: Sequence[_Placed], source: Source) -> list[Message | None]:
    items = [item for _, item in placed]
    layout = find_layout(items, source)
    messages: list[Message | None] = []
    for (place, item), after in zip(placed, [*items[1:], None], strict=True):
        messages.append(None)
        with source.checking(place):
            messages[-1] = read_message(item, after, layout, source)
    return messages
