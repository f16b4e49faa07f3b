"""Answering every target turn, so that its reply can be its reference."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dialogcore.replies import replies
from dialogcore.storage.tables import read_shards
from pdc.config import SearchConfig
from pdc.data.dialogues import Features, answering_tables, gather_dialogues
from pdc.inference.answering import answer_rows
from pdc.inference.reranking import Reranker
from pdc.model.folder import load_model


def answer_held_out_shard(
    shard: str,
    tables: Path,
    targets: Mapping[str, Sequence[int]],
    model: Path,
    search: SearchConfig,
    videos: Mapping[str, Features],
    reranker: Reranker | None,
) -> dict[int, dict[str, Any]]:
    """Give the result file's entries by their dialogue's position. An open last turn counts too."""
    saved, rows = load_model(model), []
    given = {
        name: read_shards(tables, name, [shard]) for name in answering_tables(saved.network.config)
    }
    turns = defaultdict(list)
    for row, reply in zip(given["turns"].to_pylist(), replies(given["turns"]), strict=True):
        turns[row["dialogue_id"]].append(
            {"turn": row["turn"], "question": row["question"], "reference": reply}
        )
    for dialogue in gather_dialogues(given, saved.network.config.captions):
        dialogue.video = videos[dialogue.dialogue_id]
        last = turns[dialogue.dialogue_id][-1]
        open_turn = [last["turn"]] if last["reference"] is None else []
        for number in (*targets.get(dialogue.dialogue_id, ()), *open_turn):
            rows += saved.rows(dialogue, [number])
    for answered in answer_rows(saved, rows, search, reranker=reranker):
        turn = turns[answered.row.dialogue.dialogue_id][answered.path[0] - 1]
        turn.update(answer=answered.text, path=answered.path)
    return {
        row["position"]: {
            "image_id": row["dialogue_id"],
            "group": row["group"] or row["dialogue_id"],
            "dialog": dialog,
        }
        for row in given["dialogues"].to_pylist()
        if (dialog := [turn for turn in turns[row["dialogue_id"]] if "answer" in turn])
    }
