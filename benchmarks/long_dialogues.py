"""python -m benchmarks.long_dialogues FOLDER: every table for LoCoMo, and for 10,000 turns.

FOLDER holds LoCoMo's conversations (Maharana et al., 2024) in files named `locomo*.json`.
"""

import json
import os
import random
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.commands import run_graphs
from dialogcore.reports.markdown import markdown_table
from dialogcore.storage.tables import read_table

_SHORT, _LONG = 1_000, 10_000
_Messages = list[dict[str, str]]


def read_locomo(folder: Path) -> list[_Messages]:
    """Give each conversation's messages, with its sessions in order."""
    records = [
        r for file in sorted(folder.glob("locomo*.json")) for r in json.loads(file.read_bytes())
    ]
    return [
        [
            {"role": message["speaker"], "content": message["text"]}
            for session in range(1, len(conversation))
            for message in conversation.get(f"session_{session}", ())
        ]
        for conversation in (record["conversation"] for record in records)
    ]


def one_dialogue(conversations: list[_Messages], length: int) -> _Messages:
    """Join and repeat the conversations. Each message has a word replaced, so is parsed anew."""
    messages = [message for conversation in conversations for message in conversation]
    words = [word for message in messages for word in message["content"].split()]
    rng, joined = random.Random(0), []
    for message in islice(cycle(messages), length):
        said = message["content"].split() or [""]
        said[rng.randrange(len(said))] = rng.choice(words)
        joined.append(message | {"content": " ".join(said)})
    return joined


def measure(job: str, dialogues: list[_Messages]) -> tuple[float, list[str]]:
    """Give the seconds that `turnpath graphs` takes, and a row of the report."""
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "chats.jsonl")
        lines = (json.dumps({"id": str(n), "messages": one}) for n, one in enumerate(dialogues))
        file.write_text("\n".join(lines), encoding="utf-8")
        before = os.times()
        seconds, peak = run_graphs(file, Path(scratch))
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        exact = pl.DataFrame(read_table(scratch, "paths")).filter(tie=0)["exact"]
    costs = [f"{seconds:.0f} s", f"{cpu:.0f} s", f"{peak:.2f} GiB"]
    return seconds, [
        job,
        f"{sum(map(len, dialogues)):,}",
        *costs,
        f"{exact.sum() / len(exact):.1%}",
    ]


def main(folder: Path) -> None:
    if not (conversations := read_locomo(folder)):
        sys.exit(f"{folder}: has no locomo*.json. Name the folder of the labelled data.")
    _, real = measure(f"{len(conversations)} LoCoMo conversations", conversations)
    (short, short_row), (long, long_row) = (
        measure("one dialogue", [one_dialogue(conversations, n)]) for n in (_SHORT, _LONG)
    )
    header = ["job", "turns", "time", "CPU time", "memory", "exact paths"]
    print(markdown_table([header, real, short_row, long_row]))
    print(f"\n{_LONG:,} turns take {long / short:.1f} times as long as {_SHORT:,}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
