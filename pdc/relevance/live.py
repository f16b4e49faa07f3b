"""One dialogue, indexed as it goes on. It does what the graph steps do, for the new turns alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import zip_longest
from typing import cast

import numpy as np
import polars as pl

from dialogcore.storage.tables import from_rows
from dialogcore.transcripts import Transcript, Turn
from pdc.coreference.mentions import PERIOD, Resolver, first_remembered
from pdc.coreference.resolution import Resolution, is_third_person
from pdc.graph.dates import days_of
from pdc.graph.limits import require_short_enough
from pdc.graph.notices import log_notices
from pdc.graph.parsing import parse_few
from pdc.graph.settings import GraphSettings
from pdc.graph.subnodes import phrases_of
from pdc.graph.trees import OPENING, Utterance, dialogue_trees, opening
from pdc.relevance.encoder import Embeddings, cross_encoder
from pdc.relevance.history import History, Query
from pdc.relevance.messages import REMOVED, Exchange, ParsedMessage, exchange_of, read_messages

SPLIT = "conversation"
_KEY = SPLIT, ""
"""The split and dialogue id of its rows in memory."""


class LiveDialogue:
    """A change to an earlier turn takes effect when the dialogue is next read, without a parse."""

    def __init__(self, settings: GraphSettings) -> None:
        self.settings, self.transcript = settings, Transcript(SPLIT)
        self.exchanges: dict[int, Exchange] = {}
        """By turn, without those that were removed."""
        name = settings.relevance_encoder
        self.embeddings = Embeddings(name) if name else None
        self._tokens = [pl.DataFrame(from_rows("tokens", []))]
        self._changed: set[int] = set()
        self._history: History | None = History(settings)
        self._resolver: Resolver | None = None
        # Loads the models now, so that a wrong setting fails here and no message has to wait.
        self.queries(["Is it ready?"])
        if settings.relevance_reranker:
            cross_encoder(settings.relevance_reranker)

    @property
    def turns(self) -> list[Turn]:
        """A removed turn stays among them, blank, so that the others keep their numbers."""
        return self.transcript.turns

    def __getstate__(self) -> dict[str, object]:
        # These hold the models, and are rebuilt when needed.
        return vars(self) | {"_history": None, "_resolver": None}

    def restore(
        self, transcript: Transcript, exchanges: list[Exchange], tokens: pl.DataFrame
    ) -> None:
        """Take up a dialogue that was parsed before."""
        self.transcript, self.exchanges = transcript, {one.turn: one for one in exchanges}
        self._tokens = [tokens.with_columns(split=pl.lit(SPLIT), dialogue_id=pl.lit(""))]
        self._history = self._resolver = None

    @property
    def tokens(self) -> pl.DataFrame:
        """The rows of `tokens`. A long answer that was added here has those of its ends alone."""
        if len(self._tokens) > 1 or self._changed:
            rows = pl.concat(self._tokens).filter(pl.col("turn").is_in(list(self.exchanges)))
            self._tokens = [rows.sort("turn", "role", "token", descending=[False, True, False])]
        return self._tokens[0]

    def history(self) -> History:
        """Give the index, brought up to date."""
        if self._changed:
            self._resolve_again(min(self._changed), max(self._changed))
            self._changed.clear()
        if self._history is None:
            self._history = History(self.settings)
            for exchange in self.exchanges.values():
                self._history.add(exchange)
        embedded, texts = self._history.embeddings, self._history.texts
        if self.embeddings and len(embedded) < len(texts):
            embedded.extend(self.embeddings.of(texts[len(embedded) :]))
        return self._history

    def extend(self, turns: Sequence[Turn]) -> int:
        """Add the turns, and give the number of the last."""
        rows = [_row(number, turn) for number, turn in enumerate(turns, len(self.turns) + 1)]
        if self.settings.semantics != "compositional":
            require_short_enough(pl.DataFrame(from_rows("turns", rows)), self.settings.semantics)
        tokens = self._parse(rows)
        exchanges = self._read(rows, tokens, self._adding(self._current_resolver()), turns)
        self.turns.extend(turns)
        self._tokens.append(tokens)
        for exchange in exchanges:
            self.exchanges[exchange.turn] = exchange
            if self._history is not None:
                self._history.add(exchange)
        if self._history is not None:
            # Embeds the new turns now, so that the next question needn't wait for it.
            self.history()
        return len(self.turns)

    def set_answer(self, turn: int, text: str) -> None:
        rows = [(*_KEY, turn, "", text, None)]
        tokens, had_one = self._parse(rows), self.turns[turn - 1].answer is not None
        if turn == len(self.turns) and not had_one and (history := self._history) is not None:
            (read,) = self._read(rows, tokens, self._adding(self._current_resolver()))
            history.add_answer(cast(ParsedMessage, read.answer))
            self.exchanges[turn] = history.exchanges[-1]
        else:
            self._tokens = [self.tokens.remove(turn=turn, role="answer")]
            self._mark_changed(turn)
        self.turns[turn - 1].answer = text
        self._tokens.append(tokens)

    def remove(self, turn: int) -> None:
        self.turns[turn - 1] = Turn("", columns={REMOVED: "true"})
        del self.exchanges[turn]
        self._mark_changed(turn)

    def queries(
        self, texts: Sequence[str], speaker: str | None = None
    ) -> tuple[list[Query], np.ndarray | None]:
        """Read each text as if it came next. Give its query and, with an encoder, its embedding."""

        def peek(words: Utterance) -> list[Resolution]:
            return self._current_resolver().peek(words) if any(map(is_third_person, words)) else []

        history, turn = self.history(), len(self.turns) + 1
        rows = [("", str(number), turn, text, None, None) for number, text in enumerate(texts)]
        exchanges = self._read(rows, self._parse(rows), peek)
        queries = [history.query(exchange.question, speaker) for exchange in exchanges]
        if not (name := self.settings.relevance_encoder):
            return queries, None
        return queries, Embeddings(name).of([query.text for query in queries], as_queries=True)

    def _mark_changed(self, turn: int) -> None:
        self._changed.add(turn)
        self._history = self._resolver = None

    def _current_resolver(self) -> Resolver:
        if self._resolver is None:
            self._resolver = Resolver(self.settings)
            recent = self.tokens.filter(pl.col("turn") >= first_remembered(len(self.turns) or 1))
            for _, utterances in dialogue_trees(recent):
                for words in filter(None, map(opening, utterances)):
                    self._resolver.add(words, Counter())
        return self._resolver

    def _resolve_again(self, first: int, last: int) -> None:
        """Read the turns again whose pronouns a change to those from `first` to `last` affects."""
        end = ((last - 1) // PERIOD + 2) * PERIOD
        tokens = self.tokens.filter(pl.col("turn").is_between(first_remembered(first), end))
        turns = {turn: self.turns[turn - 1] for turn in self.exchanges if first <= turn <= end}
        rows = list(map(_row, turns, turns.values()))
        exchanges = self._read(rows, tokens, self._adding(Resolver(self.settings)), turns.values())
        self.exchanges.update((exchange.turn, exchange) for exchange in exchanges)

    @staticmethod
    def _adding(resolver: Resolver) -> Callable[[Utterance], list[Resolution]]:
        return partial(resolver.add, counts=Counter())

    def _parse(self, rows: Sequence[tuple]) -> pl.DataFrame:
        counts = Counter[str]()
        tokens = parse_few(rows, self.settings, counts)
        log_notices(counts)
        return tokens

    def _read(
        self,
        rows: Sequence[tuple],
        tokens: pl.DataFrame,
        resolve: Callable[[Utterance], list[Resolution]],
        stamped: Iterable[Turn] = (),
    ) -> list[Exchange]:
        """Give an exchange for each row, which has the first six columns of `turns`.

        `stamped` has the rows' turns, if they are to have their days.
        """
        messages = read_messages(tokens)
        for key, utterances in dialogue_trees(tokens):
            for whole in utterances:
                is_long = (words := opening(whole)) is not whole
                if not words:
                    continue
                words = whole if self.settings.semantics == "global" else words
                message, resolved = messages[(*key, words[0].turn, words[0].role)], {}
                for found in resolve(words):
                    phrase = resolved[found.pronoun] = found.phrase
                    turn = found.nouns[0].turn
                    message.add_pronoun(found.pronoun.text, phrase.text, turn, found.confidence)
                message.phrases = [
                    phrase.lemma
                    for head, _, phrase in phrases_of(words, resolved, self.settings)
                    if not is_long or head.start < OPENING
                ]
        days = days_of([turn.columns.get("timestamp") for turn in stamped])
        return [exchange_of(messages, *row, day=day) for row, day in zip_longest(rows, days)]


def _row(number: int, turn: Turn) -> tuple:
    return *_KEY, number, turn.question, turn.answer, turn.speaker
