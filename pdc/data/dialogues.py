"""The tables, gathered into one record for each dialogue. Training and answering share this."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from dialogcore.replies import replies
from dialogcore.storage.schemas import TABLES
from dialogcore.text.cleanup import split_words
from dialogcore.text.dates import written_day
from pdc.config import Captions, ModelConfig
from pdc.data.signals import turn_signals

Words = list[str]
Features = Mapping[str, np.ndarray]
"""A video's [frames, width], by stream."""
TEXT_TABLES = ("dialogues", "turns")
# No ranking model reads more, and whole histories would take quadratic time.
_RANKED_TURNS = 100


def answering_tables(config: ModelConfig) -> tuple[str, ...]:
    """Give the names of the tables that a model with these settings needs to answer."""
    is_read = {"edges": config.reads_graph, "relevance": config.reads_relevance}
    return (*TEXT_TABLES, *filter(is_read.get, is_read))


def training_tables(config: ModelConfig) -> tuple[str, ...]:
    """Give those that it needs to train. `paths` comes from the answers, so answering lacks it."""
    return (*answering_tables(config), "paths") if config.reads_graph else TEXT_TABLES


@dataclass
class Turn:
    question: Words
    answer: Words | None
    """The reply to train on. In a dialogue of plain messages, that is the next message."""
    edges: list[int] = field(default_factory=list)
    """The earlier turns that this turn links to."""
    question_edges: list[int] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
    answer_is_next_message: bool = False
    answer_is_cut: bool = False
    """If so, the decoder is not taught that the answer ends there."""
    relevant: list[int] = field(default_factory=list)
    """The earlier turns that `relevance` or a path rule gives for this one, best first."""
    is_history_only: bool = False
    asked_after: int | None = None
    """For a side question, the number of the last message."""
    signals: dict[int, Sequence[float]] = field(default_factory=dict)
    """The `turn_signals` of each turn that `relevance` gives."""
    path_is_out_of_reach: bool = False
    """Its true paths need earlier turns, but none of its relevant ones, so they teach nothing."""
    selected: list[int] = field(default_factory=list)
    """Those of its relevant turns that `Conversation.path` gives."""
    question_text: str = ""
    answer_text: str = ""
    """Both are as given. A window cuts only `question` and `answer`, which say how much is read."""
    speaker: str | None = None
    day: str | None = None
    is_side_question: bool = False
    """Unlike `asked_after`, this still holds in a window."""

    @property
    def answer_in_history(self) -> Words:
        """What later turns read as the answer. A next message is read once, in its own turn."""
        return [] if self.answer_is_next_message else self.answer or []


@dataclass
class Dialogue:
    dialogue_id: str
    caption: Words
    summary: Words
    turns: list[Turn] = field(default_factory=list)
    video: Features = field(default_factory=dict)
    tables: Mapping[str, pa.Table] = field(default_factory=dict, compare=False, repr=False)
    """Those of its shard, from which some path rules get what they need."""
    indexes: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """What such a rule has built for one turn and keeps for the others."""
    caption_text: str = ""
    summary_text: str = ""

    def target_turns(self) -> list[int]:
        """Give the numbers of the turns whose answers are trained on or scored."""
        numbered = enumerate(self.turns, start=1)
        return [n for n, turn in numbered if turn.answer is not None and not turn.is_history_only]

    def last_seen(self, number: int) -> int:
        """Give the last of the turns that come before this one. No turn sees a side question."""
        return self.turns[number - 1].asked_after or number - 1

    def last_questions(self) -> range:
        """Give the numbers of the side questions or, with none, that of the last turn."""
        return range(self.last_seen(len(self.turns)) + 1, len(self.turns) + 1)

    def texts(self) -> list[Words]:
        """Give the caption, the summary and each utterance once."""
        pairs = ((turn.question, turn.answer_in_history) for turn in self.turns)
        return [self.caption, self.summary, *chain.from_iterable(pairs)]

    def ranking_context(self, number: int) -> list[str]:
        """Give a turn's question, any captions, then the turns before it from the latest back."""
        seen, current = self.last_seen(number), self.turns[number - 1]
        before = self.turns[max(seen + 1 - _RANKED_TURNS, 0) : seen]
        said = (words for turn in before[::-1] for words in (turn.answer_in_history, turn.question))
        parts = filter(None, [self.summary, self.caption, *said])
        return [" ".join(words) for words in (current.question, *parts)]


def gather_dialogues(tables: Mapping[str, pa.Table], captions: Captions) -> list[Dialogue]:
    """Build a record for each dialogue from the sorted tables of one split."""
    dialogues = {
        row["dialogue_id"]: Dialogue(
            row["dialogue_id"],
            caption=split_words(row["caption"] or "") if captions != "none" else [],
            summary=split_words(row["summary"] or "") if captions == "caption_and_summary" else [],
            tables=tables,
            caption_text=row["caption"] or "",
            summary_text=row["summary"] or "",
        )
        for row in tables["dialogues"].to_pylist()
    }
    turns = tables["turns"].select(TABLES["turns"].schema.names)
    for row, reply in zip(turns.to_pylist(), replies(turns), strict=True):
        turn = Turn(split_words(row["question"]), None if reply is None else split_words(reply))
        turn.answer_is_next_message = reply is not None and row["answer"] is None
        turn.asked_after, turn.is_side_question = row["asked_after"], bool(row["asked_after"])
        turn.question_text, turn.answer_text = row["question"], reply or ""
        turn.speaker, turn.day = row["speaker"], written_day(row["timestamp"])
        dialogues[row["dialogue_id"]].turns.append(turn)
    if "edges" in tables:
        columns = ("dialogue_id", "source", "target", "from_question")
        edges = zip(*(tables["edges"][column].to_pylist() for column in columns), strict=True)
        for name, source, target, is_asked in edges:
            turn = dialogues[name].turns[source - 1]
            turn.edges.append(target)
            if is_asked:
                turn.question_edges.append(target)
    for name in tables.keys() & {"paths", "oracle_paths"}:
        for row in tables[name].to_pylist():
            dialogues[row["dialogue_id"]].turns[row["turn"] - 1].paths.append(row["path"])
    if "relevance" in tables:
        _add_relevance(dialogues, tables["relevance"], tables["edges"])
    return list(dialogues.values())


def _add_relevance(dialogues: Mapping[str, Dialogue], relevance: pa.Table, edges: pa.Table) -> None:
    pair = ["dialogue_id", "source", "target"]
    rows = relevance.join(edges.select([*pair, "question_strength"]), pair)
    order = [(name, "ascending") for name in ("dialogue_id", "source", "rank")]
    for (name, source), own in groupby(rows.sort_by(order).to_pylist(), itemgetter(*pair[:2])):
        turn, ranked = dialogues[name].turns[source - 1], list(own)
        turn.signals = {row["target"]: turn_signals(row, ranked[0]["score"]) for row in ranked}
        turn.relevant = list(turn.signals)
        turn.selected = [row["target"] for row in ranked if row["on_path"]]


def shuffle_key(dialogue_id: str) -> bytes:
    """Give a sort key that shuffles dialogues in the same way for every seed."""
    return hashlib.sha256(dialogue_id.encode()).digest()
