"""python -m benchmarks.conversation FOLDER: `add` and `relevant`, as a conversation grows.

FOLDER holds LoCoMo's conversations (Maharana et al., 2024) in files named `locomo*.json`.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.long_dialogues import one_dialogue, read_locomo
from benchmarks.timing import timed
from dialogcore.reports.markdown import markdown_table
from turnpath import Conversation, GraphSettings

_LENGTHS, _CALLS = (100, 1_000, 10_000), 100
_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def measure(messages: list[dict[str, str]], lengths: tuple[int, ...], encoder: str | None) -> list:
    """At each length, ask about and then add each of the next messages. Give rows of the report."""
    chat, rows = Conversation(GraphSettings(relevance_encoder=encoder)), []
    for length in lengths:
        chat.extend(messages[len(chat) : length])
        seconds = [
            [
                timed(partial(call, said["content"], said["role"]))[0]
                for call in (chat.relevant, chat.add)
            ]
            for said in messages[length : length + _CALLS]
        ]
        spreads = 1000 * np.percentile(seconds, [50, 95], axis=0).T
        times = [f"{median:.0f} ms ({high:.0f})" for median, high in spreads]
        rows.append([f"{length:,}", encoder or "none", *times])
    return rows


def main(folder: Path) -> None:
    messages = one_dialogue(read_locomo(folder), max(_LENGTHS) + _CALLS)
    rows = measure(messages, _LENGTHS, None) + measure(messages, (1_000,), _ENCODER)
    print(f"The median of {_CALLS} calls, and in brackets the 95th percentile.\n")
    print(markdown_table([["turns", "encoder", "`relevant`", "`add`"], *rows]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
