"""Answering each dialogue's last question, in the challenge's result form."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from dialogcore.errors import TurnpathError
from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.runtime.devices import choose_device
from dialogcore.storage.tables import read_shards
from pdc.config import SearchConfig
from pdc.data.batching import Row, collate
from pdc.data.dialogues import ANSWERING_TABLES, Features, gather_dialogues
from pdc.inference.consensus import consensus
from pdc.inference.reranking import Reranker, context_at, rerank
from pdc.inference.search import decode
from pdc.model.folder import SavedModel, load_model

_BATCH_ROWS, _BATCH_ANSWERS, _BATCH_HISTORY_WORDS = 48, 600, 12_000

Answers = dict[int, dict[str, Any]]
"""Result entries, by their dialogue's position in its file."""


@dataclass
class Answered:
    row: Row
    path: list[int]
    text: str
    beams: dict[str, float]
    """The answers that beam search ended with, and their scores."""


def answer_shard(
    shard: str,
    tables: Path,
    model: Path,
    search: SearchConfig,
    videos: Mapping[str, Features],
    oracle: Path | None,
    reranker: Reranker | None,
) -> Answers:
    given = {table: read_shards(tables, table, [shard]) for table in ANSWERING_TABLES}
    if oracle:
        given["oracle_paths"] = read_shards(oracle, "oracle_paths", [shard])
    return answer_tables(load_model(model), given, search, videos, reranker)


def answer_tables(
    model: SavedModel,
    tables: Mapping[str, pa.Table],
    search: SearchConfig,
    videos: Mapping[str, Features] | None = None,
    reranker: Reranker | None = None,
) -> Answers:
    """If the tables include `oracle_paths`, the decoder follows those."""
    return blaming_dialogue(partial(_answer_last_turns, model, search, videos, reranker), tables)


def _answer_last_turns(
    model: SavedModel,
    search: SearchConfig,
    videos: Mapping[str, Features] | None,
    reranker: Reranker | None,
    tables: Mapping[str, pa.Table],
) -> Answers:
    rows = []
    for dialogue in gather_dialogues(tables, model.network.config.captions):
        dialogue.video = videos[dialogue.dialogue_id] if videos else {}
        rows += model.rows(dialogue, [len(dialogue.turns)])
    positions = {row["dialogue_id"]: row["position"] for row in tables["dialogues"].to_pylist()}
    last_questions = {row["dialogue_id"]: row["question"] for row in tables["turns"].to_pylist()}
    answers = {}
    for answered in answer_rows(model, rows, search, "oracle_paths" in tables, reranker):
        video, path = answered.row.dialogue.dialogue_id, answered.path
        turn = {"turn": path[0], "question": last_questions[video], "answer": answered.text}
        turn["path"] = path
        if answered.row.tokens_cut:
            turn["tokens_cut"] = answered.row.tokens_cut
        answers[positions[video]] = {"image_id": video, "dialog": [turn]}
    return answers


def answer_rows(
    model: SavedModel,
    rows: Sequence[Row],
    search: SearchConfig,
    oracle: bool = False,
    reranker: Reranker | None = None,
) -> list[Answered]:
    """Each row, longest first, with its path and answer."""
    if reranker and search.consensus:
        raise TurnpathError("Consensus and a reranker would both choose the answer. Use one.")
    answers = list(_search_rows(model, rows, search, oracle))
    if reranker:
        choices = [(context_at(a.row.dialogue, a.path[0]), a.beams) for a in answers]
        chosen = rerank(choices, reranker, search.reranker_weight)
        for answered, text in zip(answers, chosen, strict=True):
            answered.text = text
    return answers


def _search_rows(
    model: SavedModel, rows: Sequence[Row], search: SearchConfig, oracle: bool
) -> Iterator[Answered]:
    device = choose_device()
    network = model.network.to(device)
    most = min(_BATCH_ROWS, _BATCH_ANSWERS // (search.beam_size + search.consensus))
    waiting = sorted(rows, key=lambda row: -row.history.shape[1])
    while waiting:
        size = min(max(_BATCH_HISTORY_WORDS // waiting[0].history.shape[1], 1), most)
        group, waiting = waiting[:size], waiting[size:]
        decoded = decode(network, collate(group).to(device), search, oracle)
        for row, found in zip(group, decoded, strict=True):
            beams, samples = (list(map(model.text, part)) for part in (found.beams, found.samples))
            # Two of GPT-2's beams may spell one text. The better, which comes first, counts.
            scores = {text: found.scores[beams.index(text)] for text in beams}
            text = consensus(beams, samples) if samples else beams[0]
            yield Answered(row, found.path, text, scores)


def result_file(
    model: SavedModel, search: SearchConfig, answers: Answers, **remarks: str
) -> dict[str, Any]:
    """In the order of the dialogue file, because the official scorer matches by position."""
    config = model.network.config
    return {
        "model": {
            "decoder": config.pretrained if config.decoder == "gpt2" else config.decoder,
            "captions": config.captions,
            "video": ", ".join(model.network.video_widths) or "none",
            "trained_on": model.training["trained_on"],
            "resolver": model.graph["resolver"],
            **remarks,
        },
        "search": asdict(search),
        "dialogs": [answers[position] for position in sorted(answers)],
    }
