"""Answering the questions in a shard's tables, and the challenge's result file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from dialogcore.replies import replies
from dialogcore.runtime.batch_sizes import BATCH_TOKENS, batch_scale, batch_tokens
from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from pdc.config import EVIDENCE_RULE, SearchConfig
from pdc.data.batching import by_reading, collate, row_sizes
from pdc.data.dialogues import Features, gather_dialogues
from pdc.data.rows import Row
from pdc.inference.reranking import RerankedModel
from pdc.inference.search import OnTokens, SearchResult, decode
from pdc.model.folder import SavedModel

_MAX_ROWS, _MAX_HYPOTHESES = 48, 600
CUTS = ("turns_cut", "texts_cut", "tokens_cut")
"""A result file's names for what the model left unread."""
AT_LIMIT = "reached_limit"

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
    tokens_read: int = 0
    reached_limit: bool = False
    """Whether the answer was stopped at the limit on its length."""

    def entry(self) -> dict[str, Any]:
        """Give what a result file says of the answer. Of its losses, it lists those that it has."""
        cuts = (self.row.skipped_turns, self.row.texts_cut, self.tokens_cut)
        losses = {**dict(zip(CUTS, cuts, strict=True)), AT_LIMIT: self.reached_limit}
        return {"answer": self.text, "path": self.path} | {k: n for k, n in losses.items() if n}


def answer_last_questions(
    model: SavedModel,
    search: SearchConfig,
    videos: Mapping[str, Features],
    tables: Mapping[str, pa.Table],
) -> Entries:
    """Answer each dialogue's side questions or, if it has none, its last turn.

    The decoder follows `oracle_paths`, if that is a table.
    """
    model, rows = model.along(search.paths), []
    for dialogue in gather_dialogues(tables, model.network.config.captions):
        dialogue.video = videos[dialogue.dialogue_id] if videos else {}
        for number in dialogue.last_questions():
            dialogue.turns[number - 1].answer = None
        rows += model.rows(dialogue, list(dialogue.last_questions()))
    said = tables["turns"].select(["dialogue_id", "turn", "question"]).to_pylist()
    questions = {(row["dialogue_id"], row["turn"]): row["question"] for row in said}
    positions = {row["dialogue_id"]: row["position"] for row in tables["dialogues"].to_pylist()}
    entries: Entries = {}
    answers = answer_rows(model, rows, search, "oracle_paths" in tables)
    for answered in sorted(answers, key=lambda answered: answered.path[0]):
        name = answered.row.dialogue.dialogue_id
        turn = {"turn": answered.path[0], "question": questions[name, answered.path[0]]}
        turn |= answered.entry()
        entries.setdefault(positions[name], {"image_id": name, "dialog": []})["dialog"].append(turn)
    return entries


def answer_targets(
    model: SavedModel,
    search: SearchConfig,
    videos: Mapping[str, Features],
    targets: Mapping[str, Sequence[int]],
    tables: Mapping[str, pa.Table],
) -> Entries:
    """Answer each target turn, whose reply is then its reference, and any open last question."""
    model, rows, turns = model.along(search.paths), [], defaultdict(list)
    for row, reply in zip(tables["turns"].to_pylist(), replies(tables["turns"]), strict=True):
        turn = {"turn": row["turn"], "question": row["question"], "reference": reply}
        turns[row["dialogue_id"]].append(turn)
    for dialogue in gather_dialogues(tables, model.network.config.captions):
        dialogue.video = videos[dialogue.dialogue_id]
        still_open = (n for n in dialogue.last_questions() if dialogue.turns[n - 1].answer is None)
        for number in (*targets.get(dialogue.dialogue_id, ()), *still_open):
            rows += model.rows(dialogue, [number])
    for answered in answer_rows(model, rows, search):
        turn = turns[answered.row.dialogue.dialogue_id][answered.path[0] - 1]
        turn.update(answered.entry(), tokens_read=answered.tokens_read)
    return {
        row["position"]: {
            "image_id": row["dialogue_id"],
            "group": row["group"] or row["dialogue_id"],
            "dialog": dialog,
        }
        for row in tables["dialogues"].to_pylist()
        if (dialog := [turn for turn in turns[row["dialogue_id"]] if "answer" in turn])
    }


def answer_rows(
    model: SavedModel,
    rows: Sequence[Row],
    search: SearchConfig,
    oracle: bool = False,
    on_tokens: OnTokens | None = None,
) -> list[RowAnswer]:
    """Give the path and the answer of each row, which has one target turn. The order changes."""
    answers, device = list[RowAnswer](), choose_device()
    limit = model.network.token_limit(search)
    with explaining_out_of_memory("answering", f"{BATCH_TOKENS} or the beam size"):
        network = model.network.to(device)
        batches = partial(search_batches, search=search, by_dialogue=network.decoder.shares_starts)
        for group in chain.from_iterable(map(batches, by_reading(rows))):
            results = decode(network, collate(group).to(device), search, oracle, on_tokens)
            answers += map(partial(_row_answer, model, limit), group, results)
    if isinstance(model, RerankedModel):
        choices = [(a.row.dialogue.ranking_context(a.path[0]), a.beams) for a in answers]
        chosen = model.choose(choices, search.reranker_weight)
        for answered, text in zip(answers, chosen, strict=True):
            answered.text = text
    return answers


def _row_answer(model: SavedModel, limit: int, row: Row, result: SearchResult) -> RowAnswer:
    """Turn a search's word ids into texts, and its path into the dialogue's turn numbers."""
    texts = list(map(model.text, result.beams))
    # Two beams of subword tokens may spell one text. The first, which is better, counts.
    scores = {text: result.scores[texts.index(text)] for text in texts}
    path = [row.numbers[number - 1] for number in result.path]
    decoder = model.network.decoder
    counts = decoder.tokens_cut(row, result.path), decoder.tokens_read(row, result.path)
    return RowAnswer(row, path, texts[0], scores, *counts, len(result.beams[0]) == limit)


def search_batches(
    rows: Sequence[Row], search: SearchConfig, by_dialogue: bool = False
) -> Iterator[list[Row]]:
    """Yield each row once, the longest first, in batches whose padded size is bounded.

    One very long row gets a batch of its own, so that no other row is padded to its length.
    `by_dialogue` lets each dialogue's other rows follow its longest.
    """
    max_rows = min(_MAX_ROWS, _MAX_HYPOTHESES // search.beam_size) * batch_scale()
    batch: list[Row] = []
    padded, tokens = np.zeros(()), batch_tokens()
    ordered = sorted(rows, key=lambda row: -sum(row_sizes(row)))
    if by_dialogue:
        names = dict.fromkeys(row.dialogue.dialogue_id for row in ordered)
        places = {name: place for place, name in enumerate(names)}
        ordered.sort(key=lambda row: places[row.dialogue.dialogue_id])
    for row in ordered:
        costs = np.array(row_sizes(row))
        padded = np.maximum(padded, costs)
        if batch and (len(batch) == max_rows or (len(batch) + 1) * padded.sum() > tokens):
            yield batch
            batch, padded = [], costs
        batch.append(row)
    if batch:
        yield batch


def count_answers(entries: Entries) -> dict[str, int]:
    """Count the answers, and any that the limit on their length stopped."""
    turns = [turn for entry in entries.values() for turn in entry["dialog"]]
    stopped = sum(AT_LIMIT in turn for turn in turns)
    return {"answers_out": len(turns)} | (
        {"answers_stopped_at_max_words": stopped} if stopped else {}
    )


def result_file(
    model: SavedModel, search: SearchConfig, entries: Entries, **remarks: str
) -> dict[str, Any]:
    """Give a result file's content in input order, by which the official scorer matches."""
    config = model.network.config
    if search.paths:
        remarks["paths"] = search.paths + (": ORACLE" if search.paths == EVIDENCE_RULE else "")
    return {
        "model": {
            "decoder": model.network.decoder.description,
            "captions": config.captions,
            "video": ", ".join(model.network.video_widths) or "none",
            "trained_on": model.training["trained_on"],
            **({"resolver": model.graph["resolver"]} if model.graph else {}),
            **remarks,
            **({"reranker": "stm"} if isinstance(model, RerankedModel) else {}),
        },
        "search": asdict(search) | {"max_words": model.network.token_limit(search)},
        "dialogs": [entries[position] for position in sorted(entries)],
    }
