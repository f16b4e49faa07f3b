"""python -m benchmarks.conversation FOLDER [CHECKOUT]: the calls of `Conversation`, beside bm25s.

FOLDER holds `beam_dev/` and `locomo_dev.json`, as for `turnpath evaluate-graphs`. With CHECKOUT, a
checkout of another commit, that commit's `add` is timed on the same chats. Times are CPU time.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from dialogcore.reports.markdown import markdown_table
from dialogcore.text.bm25 import Bm25, stems
from dialogcore.transcripts import Turn
from pdc.evaluation.relevance.labelled import Memory, read_memories
from turnpath import Conversation

_CALLS = 50
# Earlier releases refuse longer messages.
_LONGEST = 19_000
_ADD_ELSEWHERE = """
import json, sys, time, turnpath
for turns in json.load(sys.stdin):
    chat, start = turnpath.Conversation(), time.process_time()
    for question, answer in turns:
        chat.add(question, answer=answer)
    print(time.process_time() - start)
"""


def cpu_time(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def add_each(chat: Conversation, turns: list[Turn]) -> None:
    for turn in turns:
        chat.add(turn.question, turn.speaker, turn.answer)


def bm25_of(turns: list[Turn]) -> Bm25:
    return Bm25(stems([" ".join(filter(None, (t.speaker, t.question, t.answer))) for t in turns]))


def whole_chats(chats: list[Memory], checkout: Path | None) -> list[list[str]]:
    """Give the mean seconds to add a chat a turn at a time, to save it and to load it."""
    seconds = []
    for memory in chats:
        chat, asked = Conversation(), memory.questions[0].text
        with tempfile.TemporaryDirectory() as folder:
            adding, saving = cpu_time(add_each, chat, memory.turns), cpu_time(chat.save, folder)
            loading = cpu_time(Conversation.load, folder)
        first = cpu_time(loading[1].relevant, asked)
        if first[1] != chat.relevant(asked):
            raise AssertionError("The loaded conversation ranks differently.")
        timings = (adding, saving, loading, first, cpu_time(bm25_of, memory.turns))
        seconds.append([taken for taken, _ in timings])
    names = ("`add`, every turn", "`save`", "`load`", "the first `relevant`", "bm25s, one index")
    means = dict(zip(names, np.mean(seconds, 0), strict=True))
    if checkout:
        pairs = json.dumps([[(t.question, t.answer) for t in chat.turns] for chat in chats])
        command = [sys.executable, "-c", _ADD_ELSEWHERE]
        printed = subprocess.check_output(command, input=pairs, text=True, cwd=checkout)
        means["`add`, in the other checkout"] = np.mean(list(map(float, printed.split())))
    rows = [[name, f"{s:.2f} s", f"{s / means[names[0]]:.3f}"] for name, s in means.items()]
    return [["a BEAM chat", "time", "ratio to `add`"], *rows]


def calls_at(name: str, memories: list[Memory], length: int) -> list[str]:
    """Give the median and 95th percentile of each call, after so many turns of the chats."""
    turns = list(islice(cycle(t for one in memories for t in one.turns), length + _CALLS))
    asked = [question.text for one in memories for question in one.questions][:_CALLS]
    chat, index = Conversation(), bm25_of(turns[:length])
    for start in range(0, length, 500):
        chat.extend([m for turn in turns[start : min(start + 500, length)] for m in _given(turn)])
    calls = (chat.relevant, chat.path, lambda text: chat.context(text, 1_000), index.scores)
    seconds = [[cpu_time(call, text)[0] for text in asked] for call in calls]
    seconds.append([cpu_time(add_each, chat, [turn])[0] for turn in turns[length:]])
    spreads = 1000 * np.percentile(seconds, [50, 95], axis=1).T
    return [f"{length:,} of {name}", *(f"{median:.1f} ({high:.1f})" for median, high in spreads)]


def _given(turn: Turn) -> list[Any]:
    if turn.speaker:
        return [{"role": turn.speaker, "content": turn.question}]
    return [(turn.question, turn.answer)]


def main(folder: Path, checkout: Path | None = None) -> None:
    beam = read_memories("beam", folder / "beam_dev")
    locomo = read_memories("locomo", folder / "locomo_dev.json")
    for turn in (turn for memory in beam for turn in memory.turns):
        turn.question, turn.answer = (
            turn.question[:_LONGEST],
            turn.answer and turn.answer[:_LONGEST],
        )
    print(markdown_table(whole_chats(beam, checkout)), flush=True)
    rows = [calls_at("LoCoMo", locomo, length) for length in (1_000, 10_000)]
    rows.append(calls_at("BEAM", beam, 1_000))
    print(f"\nMilliseconds: the median of {_CALLS} calls, and in brackets the 95th percentile.\n")
    print(markdown_table([["turns", "`relevant`", "`path`", "`context`", "bm25s", "`add`"], *rows]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
