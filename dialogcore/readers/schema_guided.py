"""Schema-Guided Dialogue (Rastogi et al., AAAI 2020) and MultiWOZ 2.2, which shares its form."""

from dataclasses import replace

from dialogcore.readers import chat
from dialogcore.readers.common.source import Source
from dialogcore.transcripts import Transcript


def matches(source: Source) -> bool:
    return any(record.keys() >= {"dialogue_id", "services", "turns"} for record in source.sample)


def read(source: Source) -> list[Transcript]:
    """`SYSTEM` is the assistant here, and no instruction."""
    options = source.options
    if not options.asking_roles and not options.answering_roles:
        source.options = replace(options, answering_roles=("system",))
    return chat.read(source)
