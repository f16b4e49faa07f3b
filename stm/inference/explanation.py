"""What the page shows of one example: its ranking, and its cubes as heat maps (Figures 4, 5)."""

import base64
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from dialogcore.runtime.progress import with_progress
from stm.data.batching import make_pairs
from stm.data.examples import RankingExample
from stm.data.linked_turns import choose_turns, edges_by_example
from stm.data.words import words_of
from stm.inference.ranking import Ranking, rank_tables
from stm.model.folder import Model
from stm.model.spatio_temporal import STM

Record = dict[str, Any]
SHOWN_CANDIDATES = 5
MISTAKES = {
    "not_first": "Right one is not first",
    "not_in_ten": "Right one is not in the top 10",
    "cut": "Some turns were not read",
    "cut_words": "Some words were not read",
}
SORTS = {
    "-rank": "Worst rank",
    "rank": "Best rank",
    "margin": "Lowest margin",
    "-margin": "Highest margin",
    "-turns": "Most turns",
}
"""The measures that examples can be sorted by. With a minus, the highest comes first."""


def describe_examples(
    model: Model, texts: pa.Array, shard: Mapping[str, pa.Table]
) -> dict[str, Record]:
    """Give each example's record by its id, given its split's `candidate_texts`."""
    rankings, _ = rank_tables([model], texts, shard)
    edges, records = edges_by_example(shard), {}
    for ranking in with_progress(rankings, len(rankings), "matching"):
        name = ranking.example_id
        own = pc.field("dialogue_id") == name
        messages, options = (shard[t].filter(own).to_pylist() for t in ("turns", "options"))
        read = choose_turns(len(messages), edges[name], model.network.config)[::-1]
        ranked = _ranked(ranking, options)
        shown = [one for one in ranked if one["rank"] <= SHOWN_CANDIDATES or one["right"]]
        for candidate in shown:
            number = candidate.pop("candidate")
            candidate["text"] = None if number is None else texts[number].as_py()
            candidate["unread"] = unread_end(model, candidate["text"] or "")
        said = [{"speaker": row["speaker"], "text": row["question"]} for row in messages]
        for turn, message in enumerate(said, start=1):
            text = message["text"]
            message["unread"] = unread_end(model, text) if turn in read else text
        context = [said[turn - 1]["text"] for turn in read]
        measures = {"turns": len(said), **_measures(ranked)}
        found = {
            "not_first": (measures["rank"] or 0) > 1,
            "not_in_ten": (measures["rank"] or 0) > 10,
            "cut": len(read) < len(said),
            "cut_words": any(one["unread"] for one in (*shown, *(said[n - 1] for n in read))),
        }
        records[name] = {
            "id": name,
            "preview": messages[-1]["question"],
            "messages": said,
            "read": read,
            "options": len(ranked),
            "candidates": shown,
            "maps": _heat_maps(model, context, _two_candidates(shown)),
            # The page lists the turns of each mistake, and takes an example for one turn.
            "mistakes": {kind: [1] for kind, is_found in found.items() if is_found},
            "measures": measures,
        }
    return records


def _ranked(ranking: Ranking, options: Sequence[Mapping[str, Any]]) -> list[Record]:
    """List the candidates, best first. As in scoring, a tie counts against a right one."""
    labels = [row["correct"] for row in options]
    # The choice of no candidate, which some models offer, is right if no other is.
    no_candidate = {"candidate": None, "correct": None if None in labels else not any(labels)}
    rows = {row["candidate_id"]: row for row in options}
    scored = [(name, score, rows.get(name, no_candidate)) for name, score in ranking.candidates]
    scored.sort(key=lambda item: (-item[1], bool(item[2]["correct"])))
    return [
        {"id": name, "rank": rank, "score": score}
        | {"right": row["correct"], "candidate": row["candidate"]}
        for rank, (name, score, row) in enumerate(scored, start=1)
    ]


def _measures(ranked: Sequence[Record]) -> Record:
    """Give the right candidate's rank, and its margin over the best wrong one.

    Without answers, the margin is that of the best candidate over the second.
    """
    right, wrong = (next((c for c in ranked if c["right"] is it), None) for it in (True, False))
    # A model that can't choose no candidate is wrong wherever that is the answer.
    rank = right["rank"] if right else len(ranked) + 1 if wrong else None
    first, second = (right, wrong) if rank else (*ranked, None)[:2]
    return {"rank": rank, "margin": first["score"] - second["score"] if first and second else None}


def _two_candidates(shown: Sequence[Record]) -> dict[str, Record]:
    """Give the best right and best wrong candidate or, if no answers are given, the best two."""
    with_text = [candidate for candidate in shown if candidate["text"] is not None]
    if with_text[0]["right"] is None:
        return dict(zip(("Best candidate", "Second candidate"), with_text, strict=False))
    firsts = {candidate["right"]: candidate for candidate in reversed(with_text)}
    titles = {True: "Right candidate", False: "Best wrong candidate"}
    return {title: firsts[right] for right, title in titles.items() if right in firsts}


def _heat_maps(model: Model, context: Sequence[str], chosen: Mapping[str, Record]) -> Record:
    """Give the candidates' cubes on one scale, on which 127 is `limit` and -127 its negative.

    The scale is a square root, so that layers of small values show beside the embeddings.
    `cells` is int8 [layers, the candidate's words, the context's words] in base 64.
    """
    cubes = matching_cubes(model, context, [candidate["text"] for candidate in chosen.values()])
    turn_words = [_words(model, text) for text in context]
    is_word = np.arange(cubes.shape[3]) < np.array([len(words) for words in turn_words])[:, None]
    limit, maps = float(np.abs(cubes).max(initial=1e-9)), []
    for (title, candidate), cube in zip(chosen.items(), cubes, strict=True):
        words = _words(model, candidate["text"])
        shares = np.moveaxis(cube[: len(words), is_word], -1, 0) / limit
        cells = 127 * np.sign(shares) * np.sqrt(np.abs(shares))
        encoded = base64.b64encode(cells.round().astype(np.int8).tobytes()).decode()
        maps.append({"title": title, "rank": candidate["rank"], "words": words, "cells": encoded})
    return {
        "limit": limit,
        "layers": cubes.shape[-1],
        "turnWords": turn_words,
        "markers": model.encoder.tokenizer.all_special_tokens if model.encoder else [],
        "candidates": maps,
    }


@torch.no_grad()
def matching_cubes(model: Model, context: Sequence[str], candidates: Sequence[str]) -> np.ndarray:
    """Give cubes [candidates, their words, turns from the earliest, a turn's words, layers]."""
    network = model.network
    assert isinstance(network, STM)
    turns, options = np.split(np.arange(len(context) + len(candidates)), [len(context)])
    with TemporaryDirectory() as scratch:
        texts = model.read([*context, *candidates], Path(scratch, "features"))
        pairs = make_pairs([RankingExample("", 0, turns, options, None)], texts, options)
        encoded = network.encode_candidates(texts.take(options).to(network.device))
    cubes = network.cubes(pairs.to(network.device), encoded)
    words, turn_words = (int(texts.lengths[part].max()) for part in (options, turns))
    return cubes.dense(words, len(context), turn_words).cpu().numpy()


def unread_end(model: Model, text: str) -> str:
    """Give the end of a text that lies past the model's limit on words, or else nothing."""
    limit, encoder = model.network.config.max_words, model.encoder
    if not (encoder.tokenize([text])[1] if encoder else len(words_of(text)) > limit):
        return ""
    # Not every tokenizer gives offsets, so find the shortest start that reads as the whole does.
    read, ends = _words(model, text), range(len(text))
    return text[bisect_left(ends, True, key=lambda end: _words(model, text[:end]) == read) :]


def _words(model: Model, text: str) -> list[str]:
    """Give a text's words or subword tokens, as the network reads them."""
    if model.encoder:
        (ids,), _ = model.encoder.tokenize([text])
        # Decoded, as a vocabulary may spell a space as Ġ and other letters as bytes.
        words = [model.encoder.tokenizer.decode([one]).strip() or "␣" for one in ids]
    else:
        words = words_of(text)
    return words[: model.network.config.max_words]
