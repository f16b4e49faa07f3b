"""Claude's export, `conversations.json`. Where a chat has branches, the latest is the dialogue."""

from functools import partial

from dialogcore.readers.chat import read_export, shown_branch
from dialogcore.readers.common.source import Fields, Source

# Its `summary` was written after the chat, so a model that read it would see the answers.
_KEPT = {"uuid": "id", "name": "title", "created_at": "created_at", "summary": "chat_summary"}


def matches(source: Source) -> bool:
    return any(record.keys() >= {"uuid", "chat_messages"} for record in source.sample)


def _chat(given: Fields, source: Source) -> Fields:
    messages = given["chat_messages"]
    by_id = {m.get("uuid"): m for m in sorted(messages, key=lambda m: m.get("created_at") or "")}
    parents = {name: message.get("parent_message_uuid") for name, message in by_id.items()}
    # Older exports name no parents.
    if any(parent and parent in by_id for parent in parents.values()):
        branch = shown_branch(given.get("current_leaf_message_uuid"), parents, source)
        messages = [by_id[name] for name in branch]
    own = {name: given.get(key) for key, name in _KEPT.items()}
    return own | {"messages": list(map(_message, messages))}


def _message(given: Fields) -> Fields:
    own = {name: given.get(name) or None for name in ("created_at", "attachments", "files")}
    # `text` runs the reasoning and the answer together, and `content` keeps them apart.
    content = given.get("content") or given.get("text")
    return own | {"id": given.get("uuid"), "role": given["sender"], "content": content}


read = partial(read_export, as_chat=_chat)
