"""Answers and paths on validation data, where settings are to be chosen."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

import polars as pl

from dialogcore.storage.tables import graph_record, read_shards
from dialogcore.text.cleanup import split_words
from pdc.config import SearchConfig
from pdc.data.dialogues import shuffle_key
from pdc.data.rows import Row
from pdc.data.splits import Shard, select_dialogues
from pdc.graph.paths import answered_turns
from pdc.inference.answering import AT_LIMIT, answer_rows
from pdc.model.folder import SavedModel

MAX_TURNS = 2000
_TURNS_PER_DIALOGUE = 500


def validate(model: SavedModel, shards: list[Shard], search: SearchConfig) -> list[dict[str, Any]]:
    """Give a record for each target turn, of as many dialogues as reach MAX_TURNS."""
    model, rows = model.along(search.paths), list[Row]()
    first = sorted((n for shard in shards for n in shard.targets), key=shuffle_key)[:MAX_TURNS]
    dialogues = [dialogue for shard in select_dialogues(shards, set(first)) for dialogue in shard]
    for dialogue in sorted(dialogues, key=lambda dialogue: shuffle_key(dialogue.dialogue_id)):
        if len(rows) < MAX_TURNS:
            numbers = dialogue.target_turns()
            # Side questions come last, and are what a corpus that has them is for.
            numbers.sort(key=lambda number: not dialogue.turns[number - 1].asked_after)
            del numbers[_TURNS_PER_DIALOGUE:]
            rows += [row for n in numbers for row in model.rows(dialogue, [n])]
    answers = {
        (answered.row.dialogue.dialogue_id, answered.path[0]): answered
        for answered in answer_rows(model, rows, search)
    }
    ids, records = {dialogue_id for dialogue_id, _ in answers}, []
    for shard in shards:
        turns, links, edges = (
            pl.DataFrame(read_shards(shard.tables, name, [shard.name])).filter(
                pl.col("dialogue_id").is_in(ids)
            )
            for name in ("turns", "links", "edges")
        )
        for (_, video, number), _, covers in answered_turns(
            turns, links, edges, graph_record(shard.tables)["semantics"]
        ):
            if not (answered := answers.get((video, number))):
                continue
            turn = answered.row.dialogue.turns[number - 1]
            covered, best = (
                reduce(or_, (covers.get(step, 0) for step in path)).bit_count()
                for path in (answered.path, turn.paths[0])
            )
            records.append(
                {
                    "dialogue_id": video,
                    "turn": number,
                    "answer": " ".join(split_words(answered.text)),
                    "reference": " ".join(turn.answer or []),
                    "path": answered.path,
                    "exact": answered.path in turn.paths,
                    "covered": covered,
                    "best_covered": best,
                    AT_LIMIT: answered.reached_limit,
                }
            )
    return records


def path_accuracy(records: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    """Many turns have nothing to cover, so the exact match is also given without them."""
    with_path = [record for record in records if record["best_covered"]]

    def share(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    return {
        "exact_match": share(sum(record["exact"] for record in records), len(records)),
        "exact_match_with_path": share(sum(r["exact"] for r in with_path), len(with_path)),
        "coverage": share(*(sum(r[key] for r in with_path) for key in ("covered", "best_covered"))),
    }
