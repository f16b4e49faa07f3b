"""python -m benchmarks.scale AVSD_FILE: every graph stage at ten times its size, and on Ray."""

import json
import random
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.commands import Cost, avsd_workspace, run
from benchmarks.local_cluster import is_working, kill_node, local_cluster

_TIMES = 10
_REPRO = ("dvc", "repro", "statistics")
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


def on_ray(workspace: Path) -> Cost:
    """Kill the second node while it parses a shard, and start another in its place."""
    with local_cluster() as cluster, ExitStack() as nodes:
        doomed = [nodes.enter_context(cluster.second_node())]

        def replace_node() -> None:
            if doomed and is_working(doomed[0], "tokens", "spacy"):
                kill_node(doomed.pop())
                nodes.enter_context(cluster.second_node())

        cost = run(workspace, *_REPRO, variables=cluster.variables, meanwhile=replace_node)
    if doomed:
        raise AssertionError("The second node was never seen at work.")
    return cost


def _tables(workspace: Path) -> dict[Path, bytes]:
    files = workspace.glob("tables/*/*/*.parquet")
    return {file.relative_to(workspace): file.read_bytes() for file in files}


def _print_row(where: str, dialogues: int, cost: Cost) -> None:
    print(
        f"| {where} | {dialogues:,} | {cost.seconds:.0f} s | {cost.peak_gib:.2f} GiB |", flush=True
    )


def main(file: Path) -> None:
    dialogues = json.loads(file.read_bytes())["dialogs"]
    words = [word for one in dialogues for turn in one["dialog"] for word in turn["answer"].split()]
    more = dialogues + [one for copy in range(1, _TIMES) for one in varied(dialogues, copy, words)]
    print("| where | dialogues | time | memory |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        large = Path(scratch, "dialogues.json")
        large.write_text(json.dumps({"dialogs": more}), encoding="utf-8")
        inputs = {"once": file, "local": large, "ray": large}
        once, local, ray = (avsd_workspace(Path(scratch, n), own) for n, own in inputs.items())
        _print_row("two workers", len(dialogues), run(once, *_REPRO))
        _print_row("two workers", len(more), run(local, *_REPRO))
        _print_row("two Ray nodes, one killed", len(more), on_ray(ray))
        if _tables(ray) != _tables(local):
            raise AssertionError("Ray's tables differ from the local ones.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
