"""Ranking candidates with an STM model, and joining such models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from dialogcore.errors import TurnpathError
from dialogcore.json_input import validate
from dialogcore.noesis import Example, read_examples, to_shards
from dialogcore.progress import with_progress
from dialogcore.schemas import NONE
from dialogcore.tables import list_shards, read_table, write_split
from pdc.graph.settings import GraphSettings
from stm.examples import read_shard
from stm.linked_turns import conversations
from stm.model_folder import Model, load_models, save_models
from stm.ranking import rank_tables, write_submission
from turnpath._given import SPLIT
from turnpath._out import check_out_file


@dataclass(frozen=True)
class Candidate:
    index: int | None
    """Its place among those given. None stands for "no candidate is right"."""
    text: str | None
    score: float


class Ranker:
    """From `load_ranker`."""

    def __init__(self, members: list[Model]) -> None:
        self._members = members

    def rank(self, context: Sequence[str], candidates: Sequence[str]) -> list[Candidate]:
        """The best first. `context` holds the messages so far, in their order."""
        expected = "two lists of texts: the messages so far, and the candidates"
        if isinstance(context, str) or isinstance(candidates, str):
            raise TurnpathError(f"rank: got a single text. Expected {expected}.")
        texts = {str(index): text for index, text in enumerate(candidates)}
        given = {
            "example-id": SPLIT,
            "messages-so-far": [{"utterance": text} for text in context],
            "options-for-next": [{"candidate-id": n, "utterance": t} for n, t in texts.items()],
        }
        (shard,) = to_shards([validate("rank", given, Example, expected)], SPLIT)
        members = self._members
        (ranking,), _ = rank_tables(members, shard["candidates"], with_edges(members, shard))
        scores = {e["candidate-id"]: e["confidence"] for e in ranking["candidate-ranking"]}
        return [Candidate(None if n == NONE else int(n), texts.get(n), scores[n]) for n in scores]


def load_ranker(folder: str | Path) -> Ranker:
    """An STM model, a comparison model or an ensemble, such as a workspace's `models/stm`."""
    return Ranker(load_models(Path(folder)))


def rank_file(folder: Path, file: Path, out: Path) -> Counter[str]:
    check_out_file(out, file, folder)
    members = load_models(folder)
    # Through tables, as in training. A fault late in the file then shows before any ranking.
    with TemporaryDirectory() as scratch:
        tables = Path(scratch)
        write_split(to_shards(read_examples(file), SPLIT), SPLIT, tables)
        names, candidates = list_shards(tables, "turns"), read_table(tables, "candidates")
        shards = (with_edges(members, read_shard(tables, name)) for name in names)
        ranked = (rank_tables(members, candidates, shard) for shard in shards)
        return write_submission(out, with_progress(ranked, len(names), "ranking"))


def with_edges(members: Sequence[Model], shard: Mapping[str, pa.Table]) -> Mapping[str, pa.Table]:
    """For a model that reads linked turns, graphs are built as they were for its training."""
    if not (graphs := _graph_settings(members)):
        return shard
    from pdc.graph.steps import UP_TO_EDGES, build_in_memory

    built = build_in_memory(conversations(shard), graphs.pop(), UP_TO_EDGES)
    return {**shard, "edges": built["edges"]}


def _graph_settings(members: Sequence[Model]) -> set[GraphSettings]:
    linked = (model for model in members if model.network.config.linked_turns)
    return {GraphSettings.from_stored(model.training["graph"]) for model in linked}


def join_models(folders: Sequence[Path], out: Path) -> int:
    if out.exists():
        raise TurnpathError(f"--out {out}: already exists. Name a new folder.")
    members = [model for folder in folders for model in load_models(folder)]
    if len(_graph_settings(members)) > 1:
        raise TurnpathError(
            "These models choose their turns by graphs of different settings, and an ensemble "
            "builds one graph. Join models that were trained with the same `graph` params."
        )
    save_models(members, out)
    return len(members)
