"""Ranking candidates with an STM model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from dialogcore.errors import TurnpathError
from dialogcore.readers.json_input import validate
from dialogcore.readers.noesis import Example, to_shards
from dialogcore.storage.schemas import NONE
from pdc.graph.settings import GraphSettings
from stm.data.linked_turns import conversations
from stm.inference.ranking import rank_tables
from stm.model.folder import Model, load_models
from turnpath.api.given import SPLIT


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


def with_edges(members: Sequence[Model], shard: Mapping[str, pa.Table]) -> Mapping[str, pa.Table]:
    """For a model that reads linked turns, graphs are built as they were for its training."""
    if not (graphs := graph_settings(members)):
        return shard
    from pdc.graph.steps import UP_TO_EDGES, build_in_memory

    built = build_in_memory(conversations(shard), graphs.pop(), UP_TO_EDGES)
    return {**shard, "edges": built["edges"]}


def graph_settings(members: Sequence[Model]) -> set[GraphSettings]:
    linked = (model for model in members if model.network.config.linked_turns)
    return {GraphSettings.from_stored(model.training["graph"]) for model in linked}
