"""python -m benchmarks.long_messages [KIND...]: each graph step on very long messages.

A dialogue has two messages of a million characters of one kind, among short ones.
"""

import random
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from dialogcore.reports.markdown import markdown_table
from dialogcore.text.spacy_model import import_spacy_without_torch
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.explanation.dialogues import add_relevant_turns, describe_dialogues
from pdc.graph.declarations import STEPS
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory

LENGTH = 1_000_000
_NOUNS = ("dog", "kettle", "garden", "letter", "river", "window", "teacher", "engine", "basket")
KINDS: dict[str, Callable[[random.Random], str]] = {
    "prose": lambda rng: "The {} lay by the {}, and she moved it. ".format(*rng.sample(_NOUNS, 2)),
    "log": lambda rng: f"WARN worker {rng.randrange(999)} took {rng.randrange(9999)} ms\n",
    "numbers": lambda rng: f"{rng.randrange(10_000)} ",
    "nouns": lambda rng: f"{rng.choice(_NOUNS)} ",
    "list": lambda rng: f"{rng.choice(_NOUNS)} and it, ",
    "lines": lambda rng: f"{rng.choice('ABC')}\n",
    "no_spaces": lambda rng: rng.choice("abc.,/-"),
    "punctuation": lambda rng: rng.choice([*"()[]`~$*_|<>!?.,\\ \n", "\\\\["]),
}


def measure(kind: str) -> list[str]:
    """Give a row of the report, with each step's CPU seconds and this process's peak memory."""
    import_spacy_without_torch()
    rng, settings = random.Random(0), GraphSettings()
    texts = ["".join(KINDS[kind](rng) for _ in range(LENGTH))[:LENGTH] for _ in range(2)]
    turns = [Turn(texts[0], "What is it?"), Turn("Is the second one a dog?", texts[1])]
    # The models load before anything is timed.
    build_in_memory(next(to_shards([Transcript("", [Turn("A dog. It ran.")])], "")), settings)
    (tables,) = to_shards([Transcript(kind, [*turns, Turn("Why?", "No idea.")])], "long")
    seconds = []

    def timed(work: Callable[[], dict]) -> dict:
        start, result = time.process_time(), work()
        seconds.append(f"{time.process_time() - start:.1f}")
        return result

    def page() -> dict:
        add_relevant_turns(records := describe_dialogues(tables), tables, settings)
        return records

    for step in STEPS:
        tables = timed(partial(build_in_memory, tables, settings, [step]))
    timed(page)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return [kind, *seconds, f"{len(tables['links']):,}", f"{peak:.2f}"]


def main(kinds: list[str]) -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(measure, kinds or KINDS))
    print(markdown_table([["message", *STEPS, "page", "rows of links", "peak GiB"], *rows]))


if __name__ == "__main__":
    main(sys.argv[1:])
