"""Schema-Guided Dialogue (Rastogi et al., AAAI 2020) and MultiWOZ 2.2, which shares its form."""

from collections.abc import Iterator
from dataclasses import replace

from dialogcore.readers import chat
from dialogcore.readers.common.pairing import Draft
from dialogcore.readers.common.source import Source


def matches(source: Source) -> bool:
    """Take files with a `SYSTEM` speaker. Copies that number their speakers are plain chats."""
    own = (r["turns"] for r in source.sample if r.keys() >= {"dialogue_id", "services", "turns"})
    return any("'SYSTEM'" in repr(turns) for turns in own)


def read(source: Source) -> Iterator[Draft]:
    """Read the records as chats in which `SYSTEM` is the assistant, and not a system prompt."""
    options = source.options
    if not options.asking_roles and not options.answering_roles:
        source.options = replace(options, answering_roles=("system",))
    return chat.read(source)
