"""What the ranking reads of an utterance: its words, its sub-nodes, its pronouns and its form."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY
from pdc.graph.dates import DAY
from pdc.graph.trees import LONG_ANSWER, OPENING
from pdc.relevance.words import NAME_WORDS, content_words

_UTTERANCE = [*DIALOGUE_KEY, "turn", "role"]
REMOVED = "removed_from_conversation"
"""A column of `turns`, which is not null for the blank rows that `Conversation.remove` leaves."""
_IS_SHORT = pl.col("start").max().over(_UTTERANCE) < LONG_ANSWER
_IS_READ = (pl.col("role") == "question") | _IS_SHORT | (pl.col("start") < OPENING)
_TIMES = (
    "yesterday|ago|last|next|today|tonight|tomorrow|recently|since|(week|weekend|month|year|night"
    "|morning|summer|winter|(mon|tues|wednes|thurs|fri|satur|sun)day)s?|(19|20)[0-9]{2}"
)
THIRD_PERSON = "it|its|they|them|their|he|him|his|she|her"
_WH = "what|why|how|when|where|which|who|whom|whose"
_AUXILIARIES = "is|are|was|were|do|does|did|can|could|would|should|will|has|have|any|anyone"
_REQUESTS = "tell|remind|explain|describe|list|name|show|give|compare|recall|summari[sz]e"
# Each is matched against the lower-cased tokens, with a space before and after every token.
_PATTERNS = {
    "question_mark": r"\?",
    "ends_asking": r"\? $",
    "opens_wh": rf"^ ({_WH}) ",
    "opens_auxiliary": rf"^ ({_AUXILIARIES}) ",
    "opens_request": rf"^ (please )?({_REQUESTS}) ",
    "opens_yes_no": r"^ (yes|yeah|yep|yup|no|nope|nah|sure|right|exactly) ",
    "opens_reaction": r"^ (ok|okay|k|oh|ah|ahh|hmm|hm|well|lol|cool|great|wow|interesting) ",
    "opens_connective": r"^ (and|but|or|also|then|so|because|(what|how) about) ",
    "thanks": r" (thanks|thank|thx|ty) ",
    "first_person": r" (i|me|my|mine|myself|we|our) ",
    "second_person": r" (you|your|yours|yourself|u) ",
    "third_person": rf" ({THIRD_PERSON}) ",
    "demonstrative": r" (that|this|these|those|one|ones|there) ",
    "about": r" about ",
    "definite": r" the ",
    "negation": r" (not|n't|never) ",
    "advice": r" (try|should|need|use|install|run|check) ",
    "asks_time": r"^ (when|how long|(in )?(what|which) (year|month|day|date|time)) ",
    "tells_time": rf" ({_TIMES}) ",
}
_ASKS = rf"\?|^ ({_WH}|{_AUXILIARIES}|(please )?({_REQUESTS})) "
FORMS = (*_PATTERNS, "opens_verb", "has_name", "length")
"""The names of `ParsedMessage.form`. All but `length` are 0 or 1."""
FORM = {name: column for column, name in enumerate(FORMS)}
_FORM_COLUMNS = [
    pl.col("said").str.contains(_ASKS).alias("asks"),
    *(pl.col("said").str.contains(found).alias(name) for name, found in _PATTERNS.items()),
    *(pl.col("opens_verb"), pl.col("has_name")),
    (pl.col("tokens").clip(upper_bound=40).log1p() - 2.5).alias("length"),
]


class Pronoun(NamedTuple):
    text: str
    antecedent: str
    turn: int
    """The antecedent's turn."""
    confidence: float


@dataclass(slots=True)
class ParsedMessage:
    text: str = ""
    words: Sequence[str] = ()
    """Its content words, in order. The fields below describe only a long answer's opening."""
    nouns: Set[str] = frozenset()
    """Those of `words` that stand as nouns, or as gerunds."""
    names: Set[str] = frozenset()
    """Those that stand as proper nouns."""
    form: Sequence[float] = (0.0,) * len(FORMS)
    asks: bool = False
    phrases: Sequence[str] = ()
    """The lemmas of its sub-nodes, in which a pronoun stands as its antecedent."""
    pronouns: list[Pronoun] = field(default_factory=list)

    def has(self, form: str) -> bool:
        return bool(self.form[FORM[form]])

    def add_pronoun(self, text: str, antecedent: str, turn: int, confidence: float | None) -> None:
        # `mentions` holds a confidence as float32, and has none from a resolver by rules.
        stored = 1.0 if confidence is None else float(np.float32(confidence))
        self.pronouns.append(Pronoun(text, antecedent, turn, stored))


ParsedMessages = dict[tuple, ParsedMessage]
"""By split, dialogue id, turn and role."""


class Exchange(NamedTuple):
    """A turn, as the ranking reads it."""

    question: ParsedMessage
    answer: ParsedMessage | None
    speaker: str | None
    turn: int
    day: float | None = None
    """That of its time stamp, in days since 1970."""


def without_removed(turns: pl.DataFrame) -> pl.DataFrame:
    return turns.filter(pl.col(REMOVED).is_null()) if REMOVED in turns else turns


def read_exchanges(
    turns: pl.DataFrame, tokens: pl.DataFrame, mentions: pl.DataFrame, subnodes: pl.DataFrame
) -> list[Exchange]:
    """Give an exchange for each turn that is not removed, from the other tables' rows for it."""
    turns = without_removed(turns)
    messages = read_messages(tokens)
    read = tokens.filter(_IS_READ).group_by(_UTTERANCE).agg(last=pl.col("token").max())
    subnodes = subnodes.join(read, on=_UTTERANCE, maintain_order="left")
    subnodes = subnodes.filter(pl.col("token") <= pl.col("last"))
    for row in subnodes.group_by(_UTTERANCE).agg("lemma").iter_rows():
        messages[row[:4]].phrases = row[4]
    columns = [*_UTTERANCE, "text", "antecedent_text", "antecedent_turn", "confidence"]
    for row in mentions.filter(role="question").select(columns).iter_rows():
        messages[row[:4]].add_pronoun(*row[4:])
    rows = turns.select(*DIALOGUE_KEY, "turn", "question", "answer", "speaker", DAY).iter_rows()
    return [exchange_of(messages, *row, day=day) for *row, day in rows]


def read_messages(tokens: pl.DataFrame) -> ParsedMessages:
    """Give each utterance's nouns and form. One without tokens gets an empty message."""
    messages: ParsedMessages = defaultdict(ParsedMessage)
    for row in _forms(tokens).iter_rows():
        nouns, names = (set(content_words(" ".join(texts))) for texts in row[4:6])
        messages[row[:4]] = ParsedMessage("", (), nouns, names, row[7:], asks=row[6])
    return messages


def exchange_of(messages: ParsedMessages, *turn: Any, day: float | None) -> Exchange:
    """Give the exchange of a turn, which has the first six columns of `turns`."""
    *key, asked, answered, speaker = turn
    question, answer = messages[(*key, "question")], messages[(*key, "answer")]
    for message, text in ((question, asked), (answer, answered or "")):
        message.text, message.words = text, content_words(text)
        # The tagger takes the name in "What does Will eat?" for a verb.
        if names := NAME_WORDS.intersection(message.words):
            message.nouns, message.names = message.nouns | names, message.names | names
    return Exchange(question, None if answered is None else answer, speaker, key[-1], day)


def _forms(tokens: pl.DataFrame) -> pl.DataFrame:
    is_name = pl.col("pos") == "PROPN"
    is_noun = pl.col("pos").is_in(["NOUN", "PROPN"]) | (pl.col("tag") == "VBG")
    utterances = (
        tokens.lazy()
        .filter(_IS_READ)
        .with_columns(said=pl.col("text").str.to_lowercase())
        .with_columns(noun=pl.when(is_noun).then("text"), name=pl.when(is_name).then("text"))
        .group_by(_UTTERANCE)
        .agg(
            pl.col("noun", "name").drop_nulls(),
            "said",
            opens_verb=pl.col("tag").first() == "VB",
            has_name=is_name.any(),
            tokens=pl.len(),
        )
        .with_columns(said=" " + pl.col("said").list.join(" ") + " ")
    )
    return utterances.select(*_UTTERANCE, "noun", "name", *_FORM_COLUMNS).collect()
