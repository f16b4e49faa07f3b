"""`turnpath search`: the turns of a whole tables folder that best match a question."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import pyarrow.compute as pc

from dialogcore.errors import TurnpathError
from dialogcore.runtime.progress import with_progress
from dialogcore.storage.schemas import DIALOGUE_KEY, ROLES, SIGNALS
from dialogcore.storage.tables import list_shards, read_shards
from pdc.graph.settings import GraphSettings
from pdc.relevance.history import History, Query
from pdc.relevance.live import LiveDialogue
from pdc.relevance.matching import Block, inverse_frequency
from pdc.relevance.messages import ParsedMessage, read_exchanges, without_removed
from pdc.relevance.reasons import reasons
from pdc.relevance.scoring import Ranking, best_turns, blocks
from pdc.relevance.search import search
from pdc.relevance.stored import read_parsed, stored_settings
from pdc.relevance.words import content_words, stem

Hit = dict[str, Any]
_MATCHES = [SIGNALS.index("words"), SIGNALS.index("neighbours")]
_LEAST_MATCH = 0.05


def search_corpus(folder: Path, question: str, k: int) -> list[Hit]:
    """Give the `k` best turns, best first, with one shard in memory at a time.

    Idf is taken over the whole corpus, so that scores compare between dialogues. The question
    follows on from no turn, so the reply model has no part, and no pretrained model is run.
    """
    shards = list_shards(folder, "turns")
    stored = stored_settings(folder, shards[0])
    settings = replace(stored, relevance_encoder=None, relevance_reranker=None)
    if not (stems := set(map(stem, content_words(question)))):
        raise TurnpathError(f"{question!r:.60} has no content words. Say what to look for.")
    message = LiveDialogue(settings).queries([question])[0][0].message
    idf = _corpus_idf(folder, shards, stems)
    hits: list[Hit] = []
    for shard in with_progress(shards, len(shards), "searching"):
        hits += _search_shard(folder, shard, message, idf, settings, k)
        hits = sorted(hits, key=lambda hit: -hit["score"])[:k]
    return hits


def _corpus_idf(folder: Path, shards: list[str], stems: set[str]) -> dict[str, float]:
    holding, texts = Counter[str](), 0
    for shard in shards:
        turns = read_shards(folder, "turns", [shard]).filter(pc.field("asked_after").is_null())
        for text in filter(None, (text for role in ROLES for text in turns[role].to_pylist())):
            holding.update(stems.intersection(map(stem, set(content_words(text)))))
            texts += 1
    return {one: float(inverse_frequency(np.array(holding[one]), texts)) for one in stems}


def _search_shard(
    folder: Path,
    shard: str,
    message: ParsedMessage,
    idf: dict[str, float],
    settings: GraphSettings,
    k: int,
) -> Iterator[Hit]:
    tables = read_parsed(folder, shard)
    turns, history, queries = without_removed(tables["turns"]), History(settings), list[Query]()
    keyed = zip(turns["dialogue_id"], read_exchanges(**tables), strict=True)
    for _, dialogue in groupby(keyed, key=lambda pair: pair[0]):
        history.start_dialogue()
        for _, exchange in dialogue:
            history.add(exchange)
        query = history.query(message, None)
        queries.append(replace(query, stands_alone=True, about=query.people.named, pointers=[]))
    found, terms = [], history.vocabulary.terms
    for chosen in blocks(history, queries):
        block = Block(history, [queries[index] for index in chosen])
        weights = np.array([idf[stem(terms[w].lower())] for q in block.queries for w in q.words])
        found.append(best_turns(block, chosen, search(block, idf=weights), k))
    if not found:
        return
    best = Ranking(*map(np.concatenate, zip(*found, strict=True)))
    matching = np.flatnonzero(best.parts[:, _MATCHES].sum(1) >= _LEAST_MATCH)
    for place in matching[np.argsort(-best.scores[matching], kind="stable")[:k]]:
        query, row = queries[best.queries[place]], int(best.rows[place])
        parts = dict(zip(SIGNALS, best.parts[place].tolist(), strict=True))
        del parts["distance"]
        turn = turns.row(row, named=True)
        yield {
            **{name: turn[name] for name in (*DIALOGUE_KEY, "turn")},
            "score": float(best.scores[place]),
            "reasons": reasons(history, query, row, parts, best.updates[place]),
            "text": turn["question"],
            **{name: turn[name] for name in ("answer", "speaker", "timestamp")},
        }


def describe_hits(hits: list[Hit]) -> str:
    """Give a paragraph for each hit, with the start of its text."""
    paragraphs = []
    for hit in hits:
        said = [f"{hit['speaker'] or 'question'}: {hit['text']}"]
        said += [f"answer: {hit['answer']}"] if hit["answer"] else []
        lines = [
            f"{hit['score']:.2f}  {hit['split']}, dialogue {hit['dialogue_id']}, turn {hit['turn']}"
        ]
        lines += [f"  {shorten(text[:1000], 200)}" for text in said]
        lines += [f"  - {why}" for why in hit["reasons"]]
        # A dialogue's own control characters must not reach the terminal.
        paragraphs.append("\n".join("".join(filter(str.isprintable, line)) for line in lines))
    return "\n\n".join(paragraphs) or "No turn matches."
