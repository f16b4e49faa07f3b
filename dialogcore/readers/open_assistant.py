"""Open Assistant's message trees, nested or with a record for each message.

Each branch, from the prompt to a message with no reply, is a dialogue with that message's id.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dialogcore.readers.common.fields import as_fields, as_id, dialogue_values, is_missing
from dialogcore.readers.common.messages import Message, find_layout, read_message
from dialogcore.readers.common.pairing import Draft
from dialogcore.readers.common.source import BadRecord, Fields, Record, Source, within
from dialogcore.storage.spool import Spool
from dialogcore.transcripts import Transcript

# Branches repeat the messages that they share, so a tree can be far larger than its file.
MAX_BRANCH_MESSAGES = 100_000
_TREE = "message_tree_id"


def matches(source: Source) -> bool:
    options = source.options
    if options.id_field or options.messages_field or options.answer_field:
        return False
    return any(
        _TREE in record and ("prompt" in record or "message_id" in record)
        for record in source.sample
    )


def read(source: Source) -> Iterator[Draft]:
    trees = Spool[Record]()
    for record in source.records:
        with source.checking(record.place):
            trees.add(as_id(record.fields.get(_TREE), _TREE), record)
    for name, ((place, first, *_), *others) in trees.groups():
        about, is_flat = {}, "message_id" in first
        for other in () if is_flat else others:
            source.reject(f"{other.place}: tree {name} already stands at {place}. Keep one.")
        with source.checking(place):
            if is_flat:
                items = [first, *(other.fields for other in others)]
            else:
                items = list(_flattened(first, source))
                about = {key: first[key] for key in first if key not in (_TREE, "prompt")}
            columns = dialogue_values(about, source.counts)
            for leaf, branch in _branches(name, items, source):
                yield Draft(place, Transcript(leaf, group=name, columns=columns), [*branch])


def _flattened(tree: Fields, source: Source) -> Iterator[Fields]:
    """Yield a nested tree's messages, each with its `parent_id`."""
    if "prompt" not in tree:
        raise BadRecord("the field 'prompt' is missing. Add it.")
    waiting = [(tree["prompt"], None)]
    while waiting:
        given, parent = waiting.pop()
        item = as_fields(given, source.options) | {"parent_id": parent}
        replies = item.pop("replies", None) or []
        if not isinstance(replies, list):
            raise BadRecord(f"message {item.get('message_id')}: replies: should be a list. Fix it.")
        waiting += [(reply, item.get("message_id")) for reply in reversed(replies)]
        yield item


def _branches(
    tree: str, items: Sequence[Fields], source: Source
) -> list[tuple[str, list[Message]]]:
    layout = find_layout(items, source, taken={_TREE})
    messages: dict[str, Message] = {}
    replies: dict[str | None, list[str]] = defaultdict(list)
    for item in items:
        name, parent = as_id(item.get("message_id"), "message_id"), item.get("parent_id")
        with within(f"message {name}"):
            if name in messages:
                raise BadRecord("stands twice in its tree. Keep one.")
            messages[name] = read_message(item, None, layout, source)
        replies[None if is_missing(parent) or parent == "" else str(parent)].append(name)
    # Moderators deleted these as spam or abuse.
    deleted = {str(i["message_id"]) for i in items if str(i.get("deleted")).lower() == "true"}
    branches, size, unreached = [], 0, dict(messages)
    path: list[Message] = []
    waiting = [(name, 0) for name in reversed(replies[None])]
    while waiting:
        name, depth = waiting.pop()
        path[depth:] = [unreached.pop(name)]
        waiting += [(reply, depth + 1) for reply in reversed(replies[name])]
        if name in deleted:
            deleted.update(replies[name])
            source.counts["messages_left_out_as_deleted_or_below_one"] += 1
        elif deleted.issuperset(replies[name]):
            branches.append((name, list(path)))
            if (size := size + len(path)) > MAX_BRANCH_MESSAGES:
                raise BadRecord(
                    f"the branches of tree {tree} hold over the limit of "
                    f"{MAX_BRANCH_MESSAGES:,} messages. Prune it."
                )
    if unreached:
        raise BadRecord(
            f"message {next(iter(unreached))} of tree {tree} doesn't lead back to a prompt by "
            "its parent_id. Add the missing messages."
        )
    return branches
