"""From a model and an example file's tables to the challenge's submission."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

from dialogcore.blame import blaming_dialogue
from dialogcore.devices import choose_device
from dialogcore.files import published_file
from dialogcore.schemas import NONE
from dialogcore.tables import read_shards, read_table, shard_split
from stm.examples import EXAMPLE_TABLES, to_corpus
from stm.model_folder import Model, load_models
from stm.scores import score_examples

Ranking = dict[str, Any]
Ranked = tuple[list[Ranking], Mapping[str, int]]
"""Rankings in file order, and counts of them and of what was left unread."""


def load_and_rank(name: str, tables: Path, model: Path) -> Ranked:
    return rank_shard(load_models(model), tables, name)


def rank_shard(members: Sequence[Model], tables: Path, name: str) -> Ranked:
    shard = {table: read_shards(tables, table, [name]) for table in EXAMPLE_TABLES}
    candidates = read_table(tables, "candidates", shard_split(name))
    return blaming_dialogue(partial(rank_tables, members, candidates), shard)


def rank_tables(
    members: Sequence[Model], candidates: pa.Table, shard: Mapping[str, pa.Table]
) -> Ranked:
    """An ensemble's scores are their mean."""
    whole = to_corpus([shard], candidates)
    by_member, counts = [], Counter({"rankings_out": len(whole.examples)})
    for model in members:
        max_turns = model.network.config.max_turns
        corpus = whole.part(whole.examples, max_turns)
        with TemporaryDirectory() as scratch:
            texts = model.read(corpus.texts, Path(scratch, "features"))
            network = model.network.to(choose_device())
            by_member.append(score_examples(network, corpus.examples, texts))
        long = sum(len(example.context) > max_turns for example in whole.examples)
        counts |= Counter(contexts_cut_to_max_turns=long, texts_cut_to_max_words=texts.cut)

    ids = iter(shard["options"]["candidate_id"].to_pylist())
    rankings = []
    for example, *scores in zip(whole.examples, *by_member, strict=True):
        # NONE is ranked only if every member offers it.
        length = min(map(len, scores))
        mean = np.array([row[:length] for row in scores], np.float64).mean(axis=0).tolist()
        named = dict(zip([*(next(ids) for _ in example.options), NONE], mean, strict=False))
        ranked = sorted(named.items(), key=lambda item: (-item[1], item[0]))
        rankings.append(
            {
                "example-id": _as_in_the_challenge(example.id),
                "candidate-ranking": [{"candidate-id": n, "confidence": s} for n, s in ranked],
            }
        )
    in_file_order = np.argsort(shard["dialogues"]["position"].to_numpy())
    return [rankings[index] for index in in_file_order], counts


def _as_in_the_challenge(example: str) -> int | str:
    """Its example ids are numbers. Any other id stays text."""
    return int(example) if example.isdecimal() and str(int(example)) == example else example


def write_submission(path: Path, shards: Iterable[Ranked]) -> Counter[str]:
    counts: Counter[str] = Counter()
    with published_file(path) as draft, draft.open("w", encoding="utf-8") as out:
        for rankings, shard_counts in shards:
            out.write((",\n" if counts else "[\n") + ",\n".join(map(json.dumps, rankings)))
            counts.update(shard_counts)
        out.write("\n]\n")
    return counts
