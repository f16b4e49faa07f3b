"""Ranking the candidates of examples, and writing the challenge's submission file."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dialogcore.runtime.batch_sizes import BATCH_TOKENS
from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.storage.files import published_file
from dialogcore.storage.schemas import NONE
from stm.data.examples import Choice, Corpus, choice_corpus, to_corpus
from stm.inference.scores import score_examples
from stm.model.folder import Model, load_models


def candidate_texts(candidates: pa.Table) -> pa.Array:
    """Give the texts of a split's `candidates` table as one array, in the order of their numbers.

    Arrow's `take` would join the chunks of a table's column again at every call.
    """
    wide = pa.schema([("candidate", pa.int64()), ("text", pa.large_string())])
    return candidates.select(wide.names).cast(wide).sort_by("candidate")["text"].combine_chunks()


def write_texts(texts: pa.Array, path: Path) -> None:
    """Write the texts uncompressed, so that workers can map the file into memory."""
    batch = pa.record_batch({"text": texts})
    with published_file(path) as draft, pa.ipc.new_file(str(draft), batch.schema) as out:
        out.write(batch)


def map_texts(path: Path) -> pa.Array:
    """Give the texts that `write_texts` wrote. Each is read from the disk only when it is used."""
    return pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)["text"]


def with_own_candidates(shard: Mapping[str, pa.Table], texts: pa.Array) -> dict[str, pa.Table]:
    """Give the shard with a `candidates` table of only those that it offers, numbered from 0."""
    options = shard["options"]
    offered, numbers = np.unique(options["candidate"].to_numpy(), return_inverse=True)
    column = options.column_names.index("candidate")
    return {
        **shard,
        "options": options.set_column(column, "candidate", [numbers]),
        "candidates": pa.table({"candidate": np.arange(len(offered)), "text": texts.take(offered)}),
    }


class Ranking(NamedTuple):
    """One example's result. As a tuple, it survives the JSON in which workers return it."""

    example_id: str
    candidates: list[tuple[str, float]]
    """Each candidate's id and score, the best first."""


Ranked = tuple[list[Ranking], Mapping[str, int]]
"""Rankings in file order, and counts of them and of what was left unread."""


def rank_tables(members: Sequence[Model], texts: pa.Array, shard: Mapping[str, pa.Table]) -> Ranked:
    """Rank a shard's examples, given its split's `candidate_texts`.

    Members that read linked turns need `edges` in the shard.
    """
    return blaming_dialogue(partial(_rank, members, texts), shard)


@explaining_out_of_memory("ranking", BATCH_TOKENS)
def ensemble_scores(
    members: Sequence[Model], whole: Corpus
) -> tuple[list[list[float]], Counter[str]]:
    """Give each example's scores, averaged over the members, and counts of what was cut."""
    by_member, counts = [], Counter[str]()
    for model in members:
        config = model.network.config
        corpus = whole.with_chosen_turns(config)
        with TemporaryDirectory() as scratch:
            texts = model.read(corpus.texts, Path(scratch, "features"))
            network = model.network.to(choose_device())
            scores = score_examples(network, corpus.examples, texts)
        by_member.append(model.rescorer.rescore(corpus, scores) if model.rescorer else scores)
        long = sum(len(example.context) > config.max_turns for example in whole.examples)
        counts |= Counter(contexts_cut_to_max_turns=long, texts_cut_to_max_words=texts.cut)
    # NONE is last, and stays only if every member offers it.
    shared = ([row[: min(map(len, rows))] for row in rows] for rows in zip(*by_member, strict=True))
    return [np.array(rows, np.float64).mean(axis=0).tolist() for rows in shared], counts


def load_scorer(model: Path) -> Callable[[Sequence[Choice]], list[list[float]]]:
    """Load a model as a function from contexts with their candidates to the scores of those."""
    members = load_models(model)

    def score(choices: Sequence[Choice]) -> list[list[float]]:
        scores, _ = ensemble_scores(members, choice_corpus(choices))
        return [row[: len(offered)] for row, (_, offered) in zip(scores, choices, strict=True)]

    return score


def _rank(members: Sequence[Model], texts: pa.Array, shard: Mapping[str, pa.Table]) -> Ranked:
    own = with_own_candidates(shard, texts)
    corpus = to_corpus([own], own["candidates"])
    scores, counts = ensemble_scores(members, corpus)
    ids = iter(shard["options"]["candidate_id"].to_pylist())
    named = (
        dict(zip([*(next(ids) for _ in example.options), NONE], mean, strict=False))
        for example, mean in zip(corpus.examples, scores, strict=True)
    )
    return to_rankings(shard, named, counts)


def to_rankings(
    shard: Mapping[str, pa.Table], scores: Iterable[Mapping[str, float]], counts: Counter[str]
) -> Ranked:
    """Give rankings from scores by candidate id, which follow the shard's `dialogues`."""
    rankings = [
        Ranking(name, sorted(own.items(), key=lambda item: (-item[1], item[0])))
        for name, own in zip(shard["dialogues"]["dialogue_id"].to_pylist(), scores, strict=True)
    ]
    in_file_order = [rankings[index] for index in np.argsort(shard["dialogues"]["position"])]
    return in_file_order, Counter(rankings_out=len(rankings)) + counts


def write_submission(path: Path, shards: Iterable[Ranked], text_ids: bool = True) -> Counter[str]:
    """Write the shards' rankings in the challenge's JSON form, and add up their counts.

    The official scorer needs example ids as text. Without `text_ids`, those that are numbers are
    written as numbers, as in the challenge's example files.
    """
    counts: Counter[str] = Counter()
    with published_file(path) as draft, draft.open("w", encoding="utf-8") as out:
        for rankings, shard_counts in shards:
            entries = (json.dumps(_submission_entry(*ranking, text_ids)) for ranking in rankings)
            out.write((",\n" if counts else "[\n") + ",\n".join(entries))
            counts.update(shard_counts)
        out.write("\n]\n")
    return counts


def _submission_entry(
    name: str, candidates: list[tuple[str, float]], text_ids: bool
) -> dict[str, Any]:
    is_number = name.isdecimal() and str(int(name)) == name
    return {
        "example-id": int(name) if is_number and not text_ids else name,
        "candidate-ranking": [{"candidate-id": n, "confidence": s} for n, s in candidates],
    }
