"""ShareGPT: chats whose `conversations` have a `from` and a `value`."""

from collections.abc import Iterator

from dialogcore.readers import chat
from dialogcore.readers.common.columns import OF_DIALOGUE
from dialogcore.readers.common.pairing import Draft, to_transcripts
from dialogcore.readers.common.source import Source
from dialogcore.transcripts import Transcript


def matches(source: Source) -> bool:
    return any(
        isinstance(record.get("conversations"), list) and "messages" not in record
        for record in source.sample
    )


def read(source: Source) -> list[Transcript]:
    return to_transcripts(_drafts(source), source)


def _drafts(source: Source) -> Iterator[Draft]:
    """The system prompt may stand beside the messages. It is the caption, as among them."""
    for draft in chat.drafts(source):
        dialogue = draft.dialogue
        dialogue.columns = columns = dict(dialogue.columns)
        if prompt := columns.pop(f"{OF_DIALOGUE}system", None):
            dialogue.caption = "\n".join(filter(None, [dialogue.caption, prompt]))
        yield draft
