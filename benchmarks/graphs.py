"""Table building against the stock parser, and against Algorithm 1 at every turn."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from benchmarks.commands import avsd_workspace, run, run_graphs
from benchmarks.plain_graphs import AlgorithmOne, Graph
from benchmarks.timing import ROUNDS, Race, race, require_equal
from dialogcore.readers.avsd import read_dialogues
from dialogcore.text.spacy_model import load_spacy
from dialogcore.text.stop_words import AVSD_STOP_WORDS
from dialogcore.transcripts import Transcript, to_shards
from pdc.data.dialogues import gather_dialogues
from pdc.graph.declarations import UP_TO_PATHS
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory

_SLICE = 100
_SETTINGS = GraphSettings(resolver="rules", stop_words=AVSD_STOP_WORDS, coverage="count")


def races(file: Path, tables: Path) -> Iterator[Race]:
    """Leaves the file's tables in `tables`."""
    dialogues = read_dialogues(file)
    # First, so that the one-off conversion of the word vectors is behind it.
    yield _against_algorithm_one(dialogues)
    nlp = load_spacy(_SETTINGS.spacy_model)
    turns = [turn for dialogue in dialogues for turn in dialogue.turns]
    texts = [text or "" for turn in turns for text in (turn.question, turn.answer)]
    peaks: list[float] = []
    by_command = race(
        f"all tables for {len(turns):,} turns, by `turnpath graphs`",
        lambda: sum(map(len, nlp.pipe(texts))),
        lambda: peaks.append(run_graphs(file, tables).peak_gib),
    )
    yield replace(by_command, note=f"peak memory {max(peaks):.2f} GiB")
    with tempfile.TemporaryDirectory() as scratch:
        seconds = run(avsd_workspace(Path(scratch), file), "dvc", "repro", "paths").seconds
    note = f"{seconds / by_command.turnpath:.2f} times as long as `turnpath graphs`"
    yield Race("the tables up to `paths`, by a first `dvc repro`", by_command.plain, seconds, note)


def _against_algorithm_one(dialogues: list[Transcript]) -> Race:
    """Each round has a slice of its own, so that none gains from having seen its text before."""
    parts = [dialogues[start : start + _SLICE] for start in range(0, ROUNDS * _SLICE, _SLICE)]
    parts = [sorted(part, key=lambda dialogue: dialogue.id) for part in parts]
    algorithm, for_plain = AlgorithmOne(_SETTINGS), iter(parts)
    shards = iter([next(to_shards(part, "slice")) for part in parts])
    build_in_memory(next(to_shards(dialogues[-1:], "warm-up")), _SETTINGS)

    def afresh() -> list[Graph]:
        texts = ([(t.question, t.answer or "") for t in d.turns] for d in next(for_plain))
        return [algorithm.at_last_turn(d[: n + 1]) for d in texts for n in range(len(d))]

    return race(
        f"graphs and paths for {_SLICE} dialogues",
        afresh,
        lambda: build_in_memory(next(shards), _SETTINGS, UP_TO_PATHS),
        lambda tables, expected: require_equal(list(_graphs_by_turn(tables)), expected),
    )


def _graphs_by_turn(tables: dict[str, pa.Table]) -> Iterator[Graph]:
    for dialogue in gather_dialogues(tables, "none"):
        before: set[tuple[int, int]] = set()
        for number, turn in enumerate(dialogue.turns, start=1):
            yield before | {(number, earlier) for earlier in turn.question_edges}, turn.paths
            before |= {(number, earlier) for earlier in turn.edges}
