"""Answering each dialogue's last question, in the challenge's result form."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from dialogcore.devices import choose_device
from pdc.batching import Row, collate, make_row
from pdc.dialogues import gather_dialogues
from pdc.model.config import SearchConfig
from pdc.model.search import decode
from pdc.model_folder import SavedModel

_BATCH_ROWS = 48
_BATCH_HISTORY_WORDS = 12_000

Answers = dict[int, dict[str, Any]]
"""Result entries, by their dialogue's position in its file."""


def answer_tables(
    model: SavedModel, tables: Mapping[str, pa.Table], search: SearchConfig
) -> Answers:
    dialogues = gather_dialogues(tables, model.network.config.captions)
    rows = [make_row(dialogue, [len(dialogue.turns)], model.vocabulary) for dialogue in dialogues]
    positions = {row["dialogue_id"]: row["position"] for row in tables["dialogues"].to_pylist()}
    last_questions = {row["dialogue_id"]: row["question"] for row in tables["turns"].to_pylist()}
    answers = {}
    for row, path, text in answer_rows(model, rows, search):
        video = row.dialogue.dialogue_id
        turn = {"turn": path[0], "question": last_questions[video], "answer": text, "path": path}
        answers[positions[video]] = {"image_id": video, "dialog": [turn]}
    return answers


def answer_rows(
    model: SavedModel, rows: Sequence[Row], search: SearchConfig
) -> list[tuple[Row, list[int], str]]:
    """Each row, longest first, with its predicted path and answer."""
    device = choose_device()
    network = model.network.to(device)
    waiting = sorted(rows, key=lambda row: -row.history.shape[1])
    answered = []
    while waiting:
        size = min(max(_BATCH_HISTORY_WORDS // waiting[0].history.shape[1], 1), _BATCH_ROWS)
        group, waiting = waiting[:size], waiting[size:]
        batch = collate(group).to(device)
        for row, (path, words) in zip(group, decode(network, batch, search), strict=True):
            answered.append((row, path, model.vocabulary.decode(words)))
    return answered


def result_file(model: SavedModel, search: SearchConfig, answers: Answers) -> dict[str, Any]:
    """In the order of the dialogue file, because the official scorer matches by position."""
    return {
        "model": {
            "captions": model.network.config.captions,
            "video": ", ".join(model.network.video_widths) or "none",
            "trained_on": model.training["trained_on"],
            "resolver": model.graph["resolver"],
        },
        "search": asdict(search),
        "dialogs": [answers[position] for position in sorted(answers)],
    }
