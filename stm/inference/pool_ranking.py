"""NOESIS subtask 2: retrieving a shortlist from one shared pool, and ranking it with a model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogcore.readers.pool import read_pool
from dialogcore.runtime.batch_sizes import BATCH_TOKENS
from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.storage.tables import from_rows
from stm.data.examples import Corpus, to_corpus
from stm.inference.ranking import Ranked, ensemble_scores, load_with_shard, to_rankings
from stm.inference.retrieval import PoolIndex
from stm.model.folder import Model

SHORTLIST = 100


@explaining_out_of_memory("ranking", BATCH_TOKENS)
def pool_scores(
    members: Sequence[Model], index: PoolIndex, contexts: Corpus, shortlist: int
) -> tuple[list[dict[int, float]], Counter[str]]:
    """Give the scores of each example's shortlist, by place in the pool, and counts of cut texts.

    NONE gets no score, as a shortlist can't show that the pool has no right candidate.
    """
    shortlists = index.shortlists(contexts, shortlist)
    used = np.unique(np.concatenate(shortlists))
    examples = [
        replace(example, options=len(contexts.texts) + used.searchsorted(rows), right=None)
        for example, rows in zip(contexts.examples, shortlists, strict=True)
    ]
    corpus = Corpus([*contexts.texts, *(index.texts[row] for row in used)], examples)
    scores, counts = ensemble_scores(members, corpus)
    by_place = [
        {
            place: score
            for row, score in zip(rows, own, strict=False)
            for place in index.places[index.texts[row]]
        }
        for rows, own in zip(shortlists, scores, strict=True)
    ]
    return by_place, counts


def rank_in_pool(
    members: Sequence[Model],
    index: PoolIndex,
    ids: Sequence[str],
    shortlist: int,
    shard: Mapping[str, pa.Table],
) -> Ranked:
    """Rank a shard's examples against the pool, whose candidates have these `ids`."""

    def rank(tables: Mapping[str, pa.Table]) -> Ranked:
        bare = {**tables, "options": from_rows("options", [])}
        contexts = to_corpus([bare], from_rows("candidates", []))
        scores, counts = pool_scores(members, index, contexts, shortlist)
        own = tables["options"].filter(~pc.field("correct") | pc.field("correct").is_null())
        counts["own_candidates_replaced_by_the_pool"] = len(own)
        named = ({ids[place]: score for place, score in row.items()} for row in scores)
        return to_rankings(tables, named, counts)

    return blaming_dialogue(rank, shard)


def load_and_rank_in_pool(
    name: str, tables: Path, model: Path, graphs: Path, pool: Path, shortlist: int, cache: Path
) -> Ranked:
    """Do `rank_in_pool` on the shard `name` in a worker, which is sent only paths."""
    members, shard = load_with_shard(model, tables, name, graphs)
    candidates = read_pool(pool)
    index = PoolIndex(members, list(candidates.values()), cache)
    return rank_in_pool(members, index, list(candidates), shortlist, shard)
