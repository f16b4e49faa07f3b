"""A model's path and answer at each turn of some dialogues."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from dialogcore.runtime.progress import with_progress
from pdc.config import SearchConfig
from pdc.data.dialogues import Dialogue, Features, answering_tables, gather_dialogues
from pdc.data.rows import Row
from pdc.explanation.dialogues import Record
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel

MAX_ANSWERS = 1_000
"""The most turns of one dialogue that are answered."""
_TURNS_AT_ONCE = 192


def add_predictions(
    records: Mapping[str, Record],
    tables: Mapping[str, pa.Table],
    model: SavedModel,
    videos: Mapping[str, Features],
) -> int:
    """Give each question a `prediction`, and count those past MAX_ANSWERS, which get none.

    In a very long dialogue, the questions nearest to the record's `turn` are answered.
    """
    config = model.network.config
    given = {name: tables[name] for name in answering_tables(config)}
    targets, left_out = [], 0
    for dialogue in gather_dialogues(given, config.captions):
        dialogue.video, opened = videos[dialogue.dialogue_id], records[dialogue.dialogue_id]["turn"]
        asked = [n for n, turn in enumerate(dialogue.turns, 1) if turn.question or not turn.answer]
        asked.sort(key=lambda number: abs(number - opened))
        targets += [(dialogue, number) for number in asked[:MAX_ANSWERS]]
        left_out += len(asked[MAX_ANSWERS:])
    # Turns with histories of like length then share a batch.
    targets.sort(key=lambda target: target[1])
    starts = range(0, len(targets), _TURNS_AT_ONCE)
    for start in with_progress(starts, len(starts), "answering"):
        rows = [_row(model, *target) for target in targets[start : start + _TURNS_AT_ONCE]]
        for answered in answer_rows(model, rows, SearchConfig()):
            row = answered.row
            cut = {"turn": row.skipped_turns, "text": row.texts_cut, "token": row.tokens_cut}
            records[row.dialogue.dialogue_id]["turns"][answered.path[0] - 1]["prediction"] = {
                "path": answered.path if config.has_paths else None,
                "answer": answered.text,
                "cut": {name: count for name, count in cut.items() if count} or None,
                **({"reachedLimit": True} if answered.reached_limit else {}),
            }
    return left_out


def _row(model: SavedModel, dialogue: Dialogue, number: int) -> Row:
    """Encode the dialogue as `turnpath answer` would if it ended with this turn's question."""
    *past, turn = dialogue.turns[:number]
    (row,) = model.rows(replace(dialogue, turns=[*past, replace(turn, answer=None)]), [number])
    return row
