"""ChatGPT's export, `conversations.json`. Of each tree, the branch last shown is the dialogue."""

import re
from functools import partial

from dialogcore.readers.chat import read_export, shown_branch
from dialogcore.readers.common.source import Fields, Source

_CITATION = re.compile(" ?\ue200\\w*cite[^\ue200\ue201]*\ue201")


def matches(source: Source) -> bool:
    trees = (chat["mapping"] for chat in source.sample if isinstance(chat.get("mapping"), dict))
    return any(isinstance(node, dict) and "message" in node for t in trees for node in t.values())


def _chat(given: Fields, source: Source) -> Fields:
    nodes = given["mapping"]
    parents = {name: node.get("parent") for name, node in nodes.items()}
    shown = (nodes[name] for name in shown_branch(given.get("current_node"), parents, source))
    messages = (_message(node["message"], source) for node in shown if node.get("message"))
    own = {name: given.get(name) for name in ("title", "create_time")}
    name = given.get("conversation_id") or given.get("id")
    return own | {"id": name, "messages": list(filter(None, messages))}


def _message(given: Fields, source: Source) -> Fields | None:
    role, content, about = given["author"]["role"], given["content"], given.get("metadata") or {}
    kind = content.get("content_type", "text")
    parts = list(filter(None, content.get("parts") or [content.get("text")]))
    if kind == "user_editable_context":
        instructions = (content.get("user_profile"), content.get("user_instructions"))
        role, parts = "system", list(filter(None, instructions))
    elif kind in ("thoughts", "reasoning_recap") or given.get("channel") == "analysis":
        role = "reasoning"
    elif role == "tool" or given.get("recipient") not in ("all", None):
        role = "tool"
    elif role == "system" and not parts:
        return None
    elif about.get("is_visually_hidden_from_conversation") or kind.endswith("_context"):
        source.counts["hidden_messages_left_out"] += 1
        return None
    for index, part in enumerate(parts):
        if role == "assistant" and isinstance(part, str) and _CITATION.search(part):
            parts[index], cited = _CITATION.subn("", part)
            source.counts["citation_markers_left_out"] += cited
    own = {"id": given.get("id"), "timestamp": given.get("create_time")}
    return own | {"role": role, "content": parts, "model": about.get("model_slug")}


read = partial(read_export, as_chat=_chat)
