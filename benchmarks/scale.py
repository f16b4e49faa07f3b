"""python -m benchmarks.scale AVSD_FILE: time and memory at ten times its size, and at 300 turns."""

import contextlib
import json
import random
import sys
import sysconfig
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from dialogcore.reports.markdown import markdown_table
from dialogcore.storage.tables import read_table

_TIMES, _LONG = 10, 300
_Dialogue = dict[str, Any]


def varied(dialogues: list[_Dialogue], copy: int, words: list[str]) -> list[_Dialogue]:
    """Each utterance has one word replaced, so that it can't share the original's parse."""
    rng = random.Random(copy)

    def vary(text: str) -> str:
        said = text.split() or [""]
        said[rng.randrange(len(said))] = rng.choice(words)
        return " ".join(said)

    return [
        {
            **dialogue,
            "image_id": f"{dialogue['image_id']}-{copy}",
            "dialog": [{role: vary(text) for role, text in t.items()} for t in dialogue["dialog"]],
        }
        for dialogue in dialogues
    ]


def measure(dialogues: list[_Dialogue]) -> list[str]:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "dialogues.json")
        file.write_text(json.dumps({"dialogs": dialogues}), encoding="utf-8")
        seconds, peak = watch_graphs(file, Path(scratch))
        edges = read_table(scratch, "edges").group_by(["dialogue_id", "source"]).aggregate([])
    turns = sum(len(dialogue["dialog"]) for dialogue in dialogues)
    linked = f"{len(edges) / turns:.0%}"
    return [f"{len(dialogues):,}", f"{turns:,}", linked, f"{seconds:.0f} s", f"{peak:.2f} GiB"]


def watch_graphs(file: Path, out: Path) -> tuple[float, float]:
    """Run `turnpath graphs` on two workers, and give its seconds and peak summed RSS in GiB."""
    turnpath = Path(sysconfig.get_path("scripts"), "turnpath")
    command = [turnpath, "graphs", file, "--out", out, "--workers", "2"]
    start, peak, process = time.perf_counter(), 0, psutil.Popen(command, stdout=sys.stderr)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - start, peak / 2**30


def main(file: Path) -> None:
    dialogues = json.loads(file.read_bytes())["dialogs"]
    turns = [turn for dialogue in dialogues for turn in dialogue["dialog"]]
    words = [word for turn in turns for word in turn["answer"].split()]
    copies = [one for copy in range(1, _TIMES) for one in varied(dialogues, copy, words)]
    cases = (dialogues, dialogues + copies, [{"image_id": "long", "dialog": turns[:_LONG]}])
    header = ["dialogues", "turns", "that link", "time", "memory"]
    print(markdown_table([header, *map(measure, cases)]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
