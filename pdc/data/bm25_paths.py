"""Paths of the turns that bm25s ranks best: the simplest retrieval to compare others with."""

import numpy as np

from dialogcore.text.bm25 import Bm25, stems
from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue, Turn


def best_matches(dialogue: Dialogue, target: int, config: ModelConfig) -> list[int]:
    """Rank by an index of the turns that the target sees, so that idf knows no later turn."""
    seen, kept = dialogue.last_seen(target), dialogue.indexes
    documents = kept.setdefault("stems", [])
    if unstemmed := dialogue.turns[len(documents) : seen]:
        documents += stems(list(map(_text, unstemmed)))
    if kept.get("indexed") != seen:
        kept.update(indexed=seen, bm25=Bm25(documents[:seen]))
    scores = kept["bm25"].scores(dialogue.turns[target - 1].question_text)
    return (np.argsort(scores, kind="stable")[::-1][: config.last_turns] + 1).tolist()


def _text(turn: Turn) -> str:
    answer = turn.answer_text if turn.answer_in_history else ""
    return f"{turn.speaker or ''} {turn.question_text} {answer}"
