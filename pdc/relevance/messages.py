"""What the ranking reads of an utterance: its words, its sub-nodes, its pronouns and its form."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY

_UTTERANCE = [*DIALOGUE_KEY, "turn", "role"]
_CONTENT_POS = ["ADJ", "ADV", "NOUN", "NUM", "PROPN", "VERB", "X"]
# Function words that the tagger files under those, and words about the talking itself.
_STOP_LEMMAS = """
    about actually again all almost already also always another answer any anyway anywhere as back
    be both bit come continue could detail do each either elaborate else enough even ever exactly
    example explain far few first fifth former fourth further get give go have here how however
    just keep kind last latter least less let lot make many may maybe mean might more most much
    must never next no not now often oh ok okay once one only other own please put quite rather
    really remind same say second see seem should so some still such sure take tell thank thanks
    then there thing third this too type very well what when where which why will would yes yet
""".split()  # noqa: SIM905
_TIMES = (
    "yesterday|ago|last|next|today|tonight|tomorrow|recently|since|(week|weekend|month|year|night"
    "|morning|summer|winter|(mon|tues|wednes|thurs|fri|satur|sun)day)s?|(19|20)[0-9]{2}"
)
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
    "third_person": r" (it|its|they|them|their|he|him|his|she|her) ",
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
    """The distinct lemmas of its content words."""
    nouns: Sequence[str] = ()
    """Those of `words` that stand as nouns, or as gerunds."""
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


def read_exchanges(
    turns: pl.DataFrame, tokens: pl.DataFrame, mentions: pl.DataFrame, subnodes: pl.DataFrame
) -> list[Exchange]:
    """Give an exchange for each row of `turns`, from the rows that the other tables have for it."""
    messages = read_messages(tokens)
    for row in subnodes.group_by(_UTTERANCE).agg("lemma").iter_rows():
        messages[row[:4]].phrases = row[4]
    columns = [*_UTTERANCE, "text", "antecedent_text", "antecedent_turn", "confidence"]
    for row in mentions.select(columns).iter_rows():
        messages[row[:4]].add_pronoun(*row[4:])
    rows = turns.select(*DIALOGUE_KEY, "turn", "question", "answer", "speaker").iter_rows()
    return [exchange_of(messages, *row) for row in rows]


def read_messages(tokens: pl.DataFrame) -> ParsedMessages:
    """Give each utterance's words and form. One without tokens gets an empty message."""
    messages: ParsedMessages = defaultdict(ParsedMessage)
    for row in _words_and_forms(tokens).iter_rows():
        messages[row[:4]] = ParsedMessage("", row[4], row[5], row[7:], asks=row[6])
    return messages


def exchange_of(messages: ParsedMessages, *turn: Any) -> Exchange:
    """Give the exchange of a turn, which has the first six columns of `turns`."""
    *key, asked, answered, speaker = turn
    question, answer = messages[(*key, "question")], messages[(*key, "answer")]
    question.text, answer.text = asked, answered or ""
    return Exchange(question, None if answered is None else answer, speaker)


def _words_and_forms(tokens: pl.DataFrame) -> pl.DataFrame:
    lemma, is_name = pl.col("lemma").str.to_lowercase(), pl.col("pos") == "PROPN"
    is_noun = pl.col("pos").is_in(["NOUN", "PROPN"]) | (pl.col("tag") == "VBG")
    is_content = pl.col("pos").is_in(_CONTENT_POS) & ~lemma.is_in(_STOP_LEMMAS)
    word = pl.when((is_name | is_content) & lemma.str.contains(r"\w")).then(lemma)
    utterances = (
        tokens.lazy()
        .with_columns(word=word, said=pl.col("text").str.to_lowercase())
        .with_columns(noun=pl.when(is_noun).then("word"))
        .group_by(_UTTERANCE)
        .agg(
            pl.col("word").drop_nulls(),
            pl.col("noun").drop_nulls(),
            "said",
            opens_verb=pl.col("tag").first() == "VB",
            has_name=is_name.any(),
            tokens=pl.len(),
        )
        .with_columns(said=" " + pl.col("said").list.join(" ") + " ")
    )
    return utterances.select(
        *_UTTERANCE,
        pl.col("word").list.unique(maintain_order=True),
        "noun",
        pl.col("said").str.contains(_ASKS).alias("asks"),
        *(pl.col("said").str.contains(found).alias(name) for name, found in _PATTERNS.items()),
        "opens_verb",
        "has_name",
        length=pl.col("tokens").clip(upper_bound=40).log1p() - 2.5,
    ).collect()
