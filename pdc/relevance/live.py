"""One dialogue, indexed as it goes on. It does what the graph steps do, for the new turns alone."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from dialogcore.storage.tables import conform, from_rows
from dialogcore.transcripts import Turn
from pdc.coreference.mentions import Resolution, start_dialogue
from pdc.graph.notices import log_notices
from pdc.graph.parsing import parse_utterances
from pdc.graph.settings import GraphSettings
from pdc.graph.subnodes import phrases_of
from pdc.graph.trees import Utterance, dialogue_trees
from pdc.relevance.encoder import embed
from pdc.relevance.history import History, Query
from pdc.relevance.messages import Exchange, exchange_of, read_messages


class LiveDialogue:
    def __init__(self, settings: GraphSettings) -> None:
        self.settings, self.history = settings, History(settings)
        self._discourse = start_dialogue(settings)

    def extend(self, turns: Sequence[Turn]) -> list[Exchange]:
        """Add the turns, and give them as they were read."""
        numbers = range(len(self.history) + 1, len(self.history) + 1 + len(turns))
        exchanges = self._read([("", number) for number in numbers], turns, self._discourse.add)
        for exchange in exchanges:
            self.history.add(exchange)
        if name := self.settings.relevance_encoder:
            embeddings = self.history.embeddings
            embeddings.extend(embed(self.history.texts[len(embeddings) :], name))
        return exchanges

    def queries(
        self, texts: Sequence[str], speaker: str | None = None
    ) -> tuple[list[Query], np.ndarray | None]:
        """Read each text as if it came next. Give its query and, with an encoder, its embedding."""
        places = [(str(index), len(self.history) + 1) for index in range(len(texts))]
        exchanges = self._read(places, list(map(Turn, texts)), self._discourse.peek)
        queries = [self.history.query(exchange.question, speaker) for exchange in exchanges]
        name = self.settings.relevance_encoder
        return queries, embed([query.text for query in queries], name) if name else None

    def _read(
        self,
        places: Sequence[tuple[str, int]],
        given: Sequence[Turn],
        resolve: Callable[[Utterance], list[Resolution]],
    ) -> list[Exchange]:
        """Parse turns into exchanges. `places` has the dialogue id and number of each."""
        rows = [
            ("", *place, turn.question, turn.answer, turn.speaker)
            for place, turn in zip(places, given, strict=True)
        ]
        turns = pl.DataFrame(from_rows("turns", rows))
        parsed = parse_utterances(turns, self.settings)
        log_notices(parsed.counts)
        tokens = pl.DataFrame(conform("tokens", parsed.tables["tokens"]))
        messages = read_messages(tokens)
        for key, utterances in dialogue_trees(tokens):
            for words in utterances:
                message, resolved = messages[(*key, words[0].turn, words[0].role)], {}
                for found in resolve(words):
                    phrase = resolved[found.pronoun] = found.phrase
                    turn = found.nouns[0].turn
                    message.add_pronoun(found.pronoun.text, phrase.text, turn, found.confidence)
                subnodes = phrases_of(words, resolved, self.settings)
                message.phrases = [phrase.lemma for _, _, phrase in subnodes]
        return [exchange_of(messages, *row) for row in rows]
