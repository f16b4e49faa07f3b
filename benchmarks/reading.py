"""Peak memory and CPU time of turning a large file of made-up chats into `turns`.

python -m benchmarks.reading FOLDER --gib 2
"""

import argparse
import csv
import json
import random
import resource
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

# Each is a file's name, the mean length of its messages, and the path that reads it.
CASES = {
    "array": ("chats.json", 1_000, "graphs"),
    "lines": ("chats.jsonl", 1_000, "stage"),
    "long": ("long.jsonl", 500_000, "stage"),
    "rows": ("rows.csv", 1_000, "graphs"),
}
_WORDS = "the a kettle boils slowly when river stones are warm and nobody asks why café".split()  # noqa: SIM905


def _chats(length: int, size: int) -> Iterator[dict[str, Any]]:
    """Yield chats of 1 to 8 turns with random ids, until their texts have `size` characters."""
    rng = random.Random(0)
    source = " ".join(rng.choices(_WORDS, k=600_000))
    while size > 0:
        messages = []
        for role in ("user", "assistant") * rng.randint(1, 8):
            start, characters = rng.randrange(1_000_000), rng.randint(1, 2 * length)
            messages.append({"role": role, "content": source[start : start + characters]})
            size -= characters
        yield {"id": f"{rng.getrandbits(64):x}", "messages": messages}


def _write(path: Path, chats: Iterator[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            rows = ((chat["id"], *m.values()) for chat in chats for m in chat["messages"])
            csv.writer(file).writerow(("chat_id", "role", "content"))
            csv.writer(file).writerows(rows)
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps(chat, ensure_ascii=False) + "\n" for chat in chats)
        else:
            texts = (json.dumps(chat, ensure_ascii=False) for chat in chats)
            file.writelines(("," if n else "[") + text for n, text in enumerate(texts))
            file.write("]")


def _read(file: Path, path: str) -> str:
    """Do what `turnpath graphs` does before it parses, or the `read` stage for a training split."""
    from dialogcore.storage.tables import unify_shards, write_split

    counts: Counter[str] = Counter()
    if path == "graphs":
        from turnpath.api import graphs

        shards = graphs.to_shards(graphs.stream_dialogue_file(file, counts), "train")
    else:
        import turnpath.flows.stages.corpus.read  # noqa: F401  (Prefect's memory counts too)
        from turnpath.flows.corpora.dialogues import SHARES, Dialogues

        files = dict.fromkeys(SHARES, file)
        corpus = Dialogues(files=files, shares=SHARES, train="train", valid="valid", tests=["test"])
        shards = corpus.read("train", counts)
    counts.update(write_split(shards, "train", file.parent / "tables"))
    unify_shards(file.parent / "tables")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    return f"{counts['turns_out']:,} turns, peak {peak:,.0f} MiB, {time.process_time():.0f} CPU s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the files, which are removed")
    parser.add_argument("--gib", type=float, default=2)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    for case in arguments.cases:
        name, length, path = CASES[case]
        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
            _write(file := Path(scratch, name), _chats(length, int(arguments.gib * 2**30)))
            # A new process for each, so that its peak is its own.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                result = pool.submit(_read, file, path).result()
            print(f"{case}, {path}: {file.stat().st_size / 2**30:.2f} GiB, {result}", flush=True)


if __name__ == "__main__":
    main()
