"""Schema-Guided Dialogue (Rastogi et al., AAAI 2020) and MultiWOZ 2.2, which shares its form."""

from collections.abc import Iterator
from dataclasses import replace

from dialogcore.readers import chat
from dialogcore.readers.common.pairing import Draft
from dialogcore.readers.common.source import Source


def matches(source: Source) -> bool:
    """Copies whose speakers are numbers are left to the reader of chats."""
    own = (r["turns"] for r in source.sample if r.keys() >= {"dialogue_id", "services", "turns"})
    return any("'SYSTEM'" in repr(turns) for turns in own)


def read(source: Source) -> Iterator[Draft]:
    """`SYSTEM` is the assistant here, and no instruction."""
    options = source.options
    if not options.asking_roles and not options.answering_roles:
        source.options = replace(options, answering_roles=("system",))
    return chat.read(source)
