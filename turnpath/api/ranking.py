"""Ranking candidates with an STM model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pydantic import Field

from dialogcore.errors import TurnpathError
from dialogcore.readers.json_input import MAX_TURNS, Record, Text, validate
from dialogcore.readers.noesis import MAX_OPTIONS
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.graph.settings import GraphSettings
from stm.data.linked_turns import conversations, edges_by_example
from stm.inference.ranking import ensemble_scores
from stm.inference.reranking import choice_corpus
from stm.model.folder import Model, load_models
from turnpath.api.given import SPLIT


@dataclass(frozen=True)
class Candidate:
    index: int | None
    """Its place among those given. None stands for "no candidate is right"."""
    text: str | None
    score: float


class _Arguments(Record):
    context: list[Text] = Field(min_length=1, max_length=MAX_TURNS)
    candidates: list[Text] = Field(min_length=1, max_length=MAX_OPTIONS)


class Ranker:
    """From `load_ranker`."""

    def __init__(self, members: list[Model]) -> None:
        self._members = members

    def rank(self, context: Sequence[str], candidates: Sequence[str]) -> list[Candidate]:
        """Give the candidates with their scores, best first. `context` is the messages so far."""
        expected = "two lists of texts: the messages so far, and the candidates"
        if isinstance(context, str) or isinstance(candidates, str):
            raise TurnpathError(f"rank: got a single text. Expected {expected}.")
        arguments = {"context": list(context), "candidates": list(candidates)}
        given = validate("rank", arguments, _Arguments, expected)
        corpus = choice_corpus([(given.context[::-1], given.candidates)])
        if graph_settings(self._members):
            (shard,) = to_shards([Transcript(SPLIT, list(map(Turn, given.context)))], SPLIT)
            corpus.examples[0].edges = edges_by_example(with_edges(self._members, shard))[SPLIT]
        (scores,), _ = ensemble_scores(self._members, corpus)
        # A model that can choose no candidate gives one more score, for that.
        choices = zip([*enumerate(given.candidates), (None, None)], scores, strict=False)
        ranked = (Candidate(index, text, score) for (index, text), score in choices)
        return sorted(ranked, key=lambda candidate: -candidate.score)


def load_ranker(folder: str | Path) -> Ranker:
    """Load an STM model, a comparison model or an ensemble, such as `models/stm`."""
    return Ranker(load_models(Path(folder)))


def with_edges(members: Sequence[Model], shard: Mapping[str, pa.Table]) -> Mapping[str, pa.Table]:
    """Give the shard with `edges` if a member reads linked turns, built as for its training."""
    if not (graphs := graph_settings(members)):
        return shard
    from pdc.graph.steps import UP_TO_EDGES, build_in_memory

    built = build_in_memory(conversations(shard), graphs.pop(), UP_TO_EDGES)
    return {**shard, "edges": built["edges"]}


def graph_settings(members: Sequence[Model]) -> set[GraphSettings]:
    linked = (model for model in members if model.network.config.linked_turns)
    return {GraphSettings.from_stored(model.training["graph"]) for model in linked}
