"""Answering each dialogue's last question, and the challenge's result file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dialogcore.runtime.batch_sizes import BATCH_TOKENS, batch_tokens
from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.storage.tables import read_shards
from pdc.config import SearchConfig
from pdc.data.batching import collate, row_sizes
from pdc.data.dialogues import Features, answering_tables, gather_dialogues
from pdc.data.rows import Row
from pdc.inference.reranking import Reranker, context_at, rerank
from pdc.inference.search import SearchResult, decode
from pdc.model.folder import SavedModel, load_model

_MAX_ROWS, _MAX_HYPOTHESES = 48, 600

Entries = dict[int, dict[str, Any]]
"""The entries of a result file, by their dialogue's position in its input file."""


@dataclass
class RowAnswer:
    """The answer to a row's target turn."""

    row: Row
    path: list[int]
    text: str
    beams: dict[str, float]
    """The answers that beam search ended with, and their scores."""
    tokens_cut: int = 0


@dataclass(frozen=True)
class DialogueAnswer:
    """The answer to one question of a dialogue."""

    dialogue_id: str
    position: int
    """The dialogue's place in its input file."""
    question: str
    text: str
    path: list[int]
    cut: dict[str, int]
    """What the model left unread, if anything, by the name that a result file gives it."""


def answer_shard(
    shard: str,
    tables: Path,
    model: Path,
    search: SearchConfig,
    videos: Mapping[str, Features],
    oracle: Path | None,
    reranker: Reranker | None,
) -> Entries:
    """Load a model and a shard, and give the shard's entries of the result file."""
    saved = load_model(model)
    given = {
        name: read_shards(tables, name, [shard]) for name in answering_tables(saved.network.config)
    }
    if oracle:
        given["oracle_paths"] = read_shards(oracle, "oracle_paths", [shard])
    answer = partial(answer_tables, saved, search=search, videos=videos, reranker=reranker)
    return result_entries(blaming_dialogue(answer, given))


def answer_tables(
    model: SavedModel,
    tables: Mapping[str, pa.Table],
    search: SearchConfig,
    videos: Mapping[str, Features] | None = None,
    reranker: Reranker | None = None,
) -> list[DialogueAnswer]:
    """Answer each dialogue's last turn. The decoder follows `oracle_paths`, if that is a table."""
    rows = []
    for dialogue in gather_dialogues(tables, model.network.config.captions):
        dialogue.video = videos[dialogue.dialogue_id] if videos else {}
        dialogue.turns[-1].answer = None
        rows += model.rows(dialogue, [len(dialogue.turns)])
    positions = {row["dialogue_id"]: row["position"] for row in tables["dialogues"].to_pylist()}
    questions = {
        (row["dialogue_id"], row["turn"]): row["question"]
        for row in tables["turns"].select(["dialogue_id", "turn", "question"]).to_pylist()
    }
    answers = []
    for answered in answer_rows(model, rows, search, "oracle_paths" in tables, reranker):
        row, name, path = answered.row, answered.row.dialogue.dialogue_id, answered.path
        cut = Counter(
            turns_cut=row.skipped_turns, texts_cut=row.texts_cut, tokens_cut=answered.tokens_cut
        )
        question = questions[name, path[0]]
        answers.append(DialogueAnswer(name, positions[name], question, answered.text, path, +cut))
    return answers


def answer_rows(
    model: SavedModel,
    rows: Sequence[Row],
    search: SearchConfig,
    oracle: bool = False,
    reranker: Reranker | None = None,
) -> list[RowAnswer]:
    """Give the path and the answer of each row, which has one target turn. Long rows are first."""
    answers, device = list[RowAnswer](), choose_device()
    with explaining_out_of_memory("answering", f"{BATCH_TOKENS} or the beam size"):
        network = model.network.to(device)
        for group in search_batches(rows, search):
            results = decode(network, collate(group).to(device), search, oracle)
            answers += map(partial(_row_answer, model), group, results)
    if reranker:
        choices = [(context_at(a.row.dialogue, a.path[0]), a.beams) for a in answers]
        chosen = rerank(choices, reranker, search.reranker_weight)
        for answered, text in zip(answers, chosen, strict=True):
            answered.text = text
    return answers


def _row_answer(model: SavedModel, row: Row, result: SearchResult) -> RowAnswer:
    """Turn a search's word ids into texts, and its path into the dialogue's turn numbers."""
    texts = list(map(model.text, result.beams))
    # Two beams of subword tokens may spell one text. The first, which is better, counts.
    scores = {text: result.scores[texts.index(text)] for text in texts}
    path = [number + row.skipped_turns for number in result.path]
    tokens_cut = model.network.decoder.tokens_cut(row, result.path)
    return RowAnswer(row, path, texts[0], scores, tokens_cut)


def search_batches(rows: Sequence[Row], search: SearchConfig) -> Iterator[list[Row]]:
    """Yield each row once, the longest first, in batches whose padded size is bounded.

    One very long row gets a batch of its own, so that no other row is padded to its length.
    """
    max_rows = min(_MAX_ROWS, _MAX_HYPOTHESES // search.beam_size)
    batch: list[Row] = []
    padded, tokens = np.zeros(()), batch_tokens()
    for row in sorted(rows, key=lambda row: -sum(row_sizes(row))):
        costs = np.array(row_sizes(row))
        padded = np.maximum(padded, costs)
        if batch and (len(batch) == max_rows or (len(batch) + 1) * padded.sum() > tokens):
            yield batch
            batch, padded = [], costs
        batch.append(row)
    if batch:
        yield batch


def result_entries(answers: Iterable[DialogueAnswer]) -> Entries:
    """Put answers in the challenge's JSON form, with the path beside each."""
    entries = {}
    for answer in answers:
        turn = {"turn": answer.path[0], "question": answer.question, "answer": answer.text}
        turn |= {"path": answer.path, **answer.cut}
        entries[answer.position] = {"image_id": answer.dialogue_id, "dialog": [turn]}
    return entries


def result_file(
    model: SavedModel, search: SearchConfig, entries: Entries, **remarks: str
) -> dict[str, Any]:
    """Give a result file's content in input order, by which the official scorer matches."""
    config = model.network.config
    return {
        "model": {
            "decoder": model.network.decoder.description,
            "captions": config.captions,
            "video": ", ".join(model.network.video_widths) or "none",
            "trained_on": model.training["trained_on"],
            "resolver": model.graph["resolver"],
            **remarks,
        },
        "search": asdict(search),
        "dialogs": [entries[position] for position in sorted(entries)],
    }
