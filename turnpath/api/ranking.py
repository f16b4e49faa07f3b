"""Ranking candidates with an STM model, in memory or from a NOESIS file."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from platformdirs import user_cache_path
from pydantic import Field

from dialogcore.errors import TurnpathError
from dialogcore.readers import noesis
from dialogcore.readers.json_input import MAX_TURNS, JsonObject, Text, validate
from dialogcore.readers.noesis import MAX_POOL, read_pool
from dialogcore.runtime.progress import with_progress
from dialogcore.storage.tables import list_shards, read_table, write_split
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.graph.settings import GraphSettings
from stm.data.examples import Corpus, choice_corpus, read_shard
from stm.data.linked_turns import conversations, edges_by_example
from stm.data.speakers import speaker_roles
from stm.inference.pool_ranking import SHORTLIST, PoolIndex, pool_scores, rank_in_pool
from stm.inference.ranking import candidate_texts, ensemble_scores, rank_tables, write_submission
from stm.model.folder import Model, load_models, save_models
from turnpath.api.given import SPLIT
from turnpath.api.out_path import check_out_file

_EXPECTED = "two lists of texts: the messages so far, and the candidates"


@dataclass(frozen=True)
class Candidate:
    index: int | None
    """Its place among those given. None stands for "no candidate is right"."""
    text: str | None
    score: float


@dataclass(frozen=True)
class Pool:
    """Holds candidates that are encoded for retrieval. `Ranker.index` makes one."""

    _members: list[Model] = field(repr=False)
    _candidates: list[str] = field(repr=False)
    _index: PoolIndex = field(repr=False)


class _Context(JsonObject):
    context: list[Text] = Field(min_length=1, max_length=MAX_TURNS)
    speakers: list[Text | None] | None
    profile: str | None = None
    shortlist: int = Field(ge=1, le=noesis.MAX_OPTIONS)


class _Candidates(JsonObject):
    candidates: list[Text] = Field(min_length=1, max_length=MAX_POOL)


class Ranker:
    """Ranks candidates with an STM model. `load_ranker` makes one."""

    def __init__(self, members: list[Model]) -> None:
        self._members = members

    def index(self, candidates: Sequence[str], *, cache: str | Path | None = None) -> Pool:
        """Encode many candidates once, as a pool for `rank`. A `cache` folder keeps the vectors."""
        texts = _checked_candidates("index", candidates, "a list of texts")
        return Pool(
            self._members, texts, PoolIndex(self._members, texts, Path(cache) if cache else None)
        )

    def rank(
        self,
        context: Sequence[str],
        candidates: Sequence[str] | Pool,
        *,
        speakers: Sequence[str | None] | None = None,
        profile: Mapping[str, Any] | None = None,
        shortlist: int = SHORTLIST,
    ) -> list[Candidate]:
        """Give the candidates with their scores, best first. `context` is the messages so far.

        Of a `Pool`, only a retrieved `shortlist` is ranked. `speakers` has a name for each message.
        """
        given = _checked_context(context, speakers, profile, shortlist)
        if isinstance(candidates, Pool):
            if candidates._members is not self._members:
                raise TurnpathError("rank: the pool is another ranker's. Use this one's `index`.")
            texts, corpus = candidates._candidates, self._corpus(given, [])
            (found,), _ = pool_scores(self._members, candidates._index, corpus, given.shortlist)
            ranked = [Candidate(index, texts[index], found[index]) for index in sorted(found)]
        else:
            texts = _checked_candidates("rank", candidates, _EXPECTED)
            if len(texts) > noesis.MAX_OPTIONS:
                raise TurnpathError(
                    f"rank: candidates: has {len(texts):,} texts, but should have at most "
                    f"{noesis.MAX_OPTIONS}. Make them a pool with `Ranker.index`."
                )
            (scores,), _ = ensemble_scores(self._members, self._corpus(given, texts))
            # A model that can choose no candidate gives one more score, for that.
            choices = zip([*enumerate(texts), (None, None)], scores, strict=False)
            ranked = [Candidate(index, text, score) for (index, text), score in choices]
        return sorted(ranked, key=lambda candidate: -candidate.score)

    def _corpus(self, given: _Context, candidates: Sequence[str]) -> Corpus:
        corpus = choice_corpus([(given.context[::-1], candidates)])
        (example,) = corpus.examples
        example.profile = given.profile
        if given.speakers:
            example.roles = speaker_roles(given.speakers[::-1])
        if graph_settings(self._members):
            (shard,) = to_shards([Transcript(SPLIT, list(map(Turn, given.context)))], SPLIT)
            example.edges = edges_by_example(with_edges(self._members, shard))[SPLIT]
        return corpus


def _listed(method: str, texts: Sequence[Any], expected: str) -> list[Any]:
    if isinstance(texts, str):
        raise TurnpathError(f"{method}: got a single text. Expected {expected}.")
    return list(texts)


def _checked_candidates(method: str, candidates: Sequence[str], expected: str) -> list[str]:
    listed = {"candidates": _listed(method, candidates, expected)}
    return validate(method, listed, _Candidates, expected).candidates


def _checked_context(
    context: Sequence[str], speakers: Sequence[str | None] | None, profile: Any, shortlist: int
) -> _Context:
    arguments = {
        "context": _listed("rank", context, _EXPECTED),
        "speakers": None if speakers is None else _listed("rank", speakers, "a list of speakers"),
        "shortlist": shortlist,
    }
    given = validate("rank", arguments, _Context, _EXPECTED)
    if given.speakers is not None and len(given.speakers) != len(given.context):
        raise TurnpathError(
            f"rank: got {len(given.speakers):,} speakers for {len(given.context):,} messages. "
            "Give one for each."
        )
    try:
        given.profile = None if profile is None else json.dumps(dict(profile), default=str)
    except (TypeError, ValueError):
        raise TurnpathError("rank: profile: should be a dict, as in an Advising file.") from None
    return given


def load_ranker(folder: str | Path) -> Ranker:
    """Load an STM model, a comparison model or an ensemble, such as `models/stm`."""
    return Ranker(load_models(Path(folder)))


def rank_file(
    folder: Path,
    file: Path,
    out: Path,
    text_ids: bool = True,
    pool: Path | None = None,
    shortlist: int | None = None,
) -> Counter[str]:
    """Rank the examples of a NOESIS file, write the submission, and give the counts.

    With a `pool`, each example's candidates are a shortlist that is retrieved from that file.
    """
    check_out_file(out, file, folder, pool)
    if shortlist and not pool:
        raise TurnpathError("--shortlist is drawn from a pool of candidates. Add --pool FILE.")
    members, candidates = load_models(folder), pool and read_pool(pool)
    # Through tables, as in training. A fault late in the file then shows before any ranking.
    with TemporaryDirectory() as scratch:
        tables = Path(scratch)
        examples = noesis.read_examples(file, pooled=bool(pool))
        write_split(noesis.to_shards(examples, SPLIT), SPLIT, tables)
        names = list_shards(tables, "turns")
        if candidates:
            index = PoolIndex(members, list(candidates.values()), user_cache_path("turnpath"))
            rank = partial(rank_in_pool, members, index, list(candidates), shortlist or SHORTLIST)
        else:
            rank = partial(rank_tables, members, candidate_texts(read_table(tables, "candidates")))
        ranked = (rank(with_edges(members, read_shard(tables, name))) for name in names)
        return write_submission(out, with_progress(ranked, len(names), "ranking"), text_ids)


def join_models(folders: Sequence[Path], out: Path) -> int:
    """Save the models as one ensemble, and give its number of members."""
    if out.exists():
        raise TurnpathError(f"--out {out}: already exists. Name a new folder.")
    members = [model for folder in folders for model in load_models(folder)]
    if len(graph_settings(members)) > 1:
        raise TurnpathError(
            "These models choose their turns by graphs of different settings, and an ensemble "
            "builds one graph. Join models that were trained with the same `graph` params."
        )
    save_models(members, out)
    return len(members)


def with_edges(members: Sequence[Model], shard: Mapping[str, pa.Table]) -> Mapping[str, pa.Table]:
    """Give the shard with `edges` if a member reads linked turns, built as for its training."""
    if not (graphs := graph_settings(members)):
        return shard
    from pdc.graph.declarations import UP_TO_EDGES
    from pdc.graph.steps import build_in_memory

    built = build_in_memory(conversations(shard), graphs.pop(), UP_TO_EDGES)
    return {**shard, "edges": built["edges"]}


def graph_settings(members: Sequence[Model]) -> set[GraphSettings]:
    """Give the distinct graph settings of the members that read linked turns."""
    linked = (model for model in members if model.network.config.linked_turns)
    return {GraphSettings.from_stored(model.training["graph"]) for model in linked}
