"""python -m benchmarks.long_chats NOESIS_FILE OUT: the file's long conversations, as chats.

A conversation is the longest context of its examples, which are known by their first two messages.
"""

import json
import sys
from pathlib import Path

from dialogcore.readers.noesis import Utterance, read_examples

MIN_MESSAGES = 50


def main(file: Path, out: Path) -> None:
    longest: dict[tuple[str, ...], list[Utterance]] = {}
    for example in read_examples(file):
        opening = tuple(message.utterance for message in example.messages[:2])
        longest[opening] = max(longest.get(opening, []), example.messages, key=len)
    chats = [
        {"messages": [{"speaker": m.speaker, "text": m.utterance} for m in messages]}
        for messages in longest.values()
        if len(messages) >= MIN_MESSAGES
    ]
    out.write_text("".join(json.dumps(chat) + "\n" for chat in chats))
    print(f"{len(chats):,} chats of {sum(len(chat['messages']) for chat in chats):,} messages")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
