"""The turns so far, indexed, and a message made ready to be compared with them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dialogcore.text.vectors import file_vectors, spacy_vectors
from pdc.graph.dates import Period, named_periods
from pdc.graph.settings import GraphSettings
from pdc.relevance.arrays import GrowingArray
from pdc.relevance.ellipsis import list_strength, picked_item
from pdc.relevance.messages import THIRD_PERSON, Exchange, ParsedMessage
from pdc.relevance.speakers import NOBODY, People, Speakers
from pdc.relevance.terms import TermIndex, Vocabulary
from pdc.relevance.words import content_words, stem

WINDOW = 14
"""How many turns back a message may be a reply or a follow-up."""
MANY_WORDS = 5
"""A question with this many content words says what it is about, unless it starts with "it"."""
MAX_TERMS = 200
"""A longer message is matched by the first and the last half of this many words and sub-nodes."""
_PASSAGE_WORDS, _LONG_QUESTION = 40, 120
"""In content words. Every answer is indexed by passage, and so is a question that is this long."""
_THIRD_PERSON = re.compile(rf"(?i)\b(?:{THIRD_PERSON})\b")
_SENTENCE = re.compile(r"[^.?!\n]+[.?!]*")
_THE_TALK = re.compile(r"(?i)\b(discuss|conversation)")
_CHANGE = re.compile(
    r"(?i)\b(now|actually|instead|no longer|any ?more|never|correction|reschedul|postpon|cancel"
    r"|(chang|mov|switch|updat|increas|reduc|rais|lower|extend|stopp|dropp|replac)ed)"
)


class TurnFacts(NamedTuple):
    """A row of `History.facts`."""

    turn: int
    speaker: int
    talks_to: int
    tells_of_self: bool
    """Whether it is a statement in the first person."""
    is_open: bool
    """Whether it asks something and has no answer."""
    replies: bool
    """Whether it may answer a question that the turn before it left open."""
    stands_alone: bool
    answered: bool
    tells_time: bool
    tells_change: bool
    has_number: bool
    antecedent: int
    new_words: int
    length: int
    """The number of its question's content words."""
    passages_end: int
    """The number of passages up to and including its own."""


class Pointer(NamedTuple):
    """A word of a message that points at one earlier turn."""

    kind: str
    """One of "pronoun", "list", "bare" and "addressee"."""
    row: int
    strength: float = 1.0
    word: str = ""
    antecedent: str = ""


@dataclass(slots=True)
class Query:
    """A message, which sees the history's rows from `first` up to but not including `end`."""

    message: ParsedMessage
    first: int
    end: int
    people: People
    words: list[int]
    phrases: list[int]
    nouns: set[int]
    """Those of `words` that stand as nouns."""
    about: dict[int, str] = field(default_factory=dict)
    """The speakers whom it asks about, each with its word for them: a name, "I" or "you"."""
    pointers: list[Pointer] = field(default_factory=list)
    periods: list[Period] = field(default_factory=list)
    """The days and months that it names, if the turns have time stamps."""
    stands_alone: bool = False
    """Whether it asks something and names its own subject."""
    after_answer: bool = False
    """Whether the previous turn has its answer, so that nothing awaits a reply."""

    @property
    def text(self) -> str:
        """The message as a sentence encoder reads it."""
        return self.people.without_names(self.message.text)


class History:
    """It may hold many dialogues in a row, so that short ones can be scored together."""

    def __init__(self, settings: GraphSettings) -> None:
        vectors = (
            file_vectors(settings.vectors)
            if settings.vectors
            else spacy_vectors(settings.spacy_model)
        )
        self.settings, self.vocabulary = settings, Vocabulary(vectors)
        self.words, self.passages = TermIndex(self.vocabulary), TermIndex(self.vocabulary)
        """The words of each turn's question, and of the passages of answers and long questions."""
        self.prompts = TermIndex(self.vocabulary)
        """For each turn that `replies`, the words of what it was asked."""
        self.phrases = TermIndex(Vocabulary(vectors, settings.threshold))
        self.forms, self.facts = GrowingArray(np.float64), GrowingArray(np.int32)
        self.days = GrowingArray(np.float64)
        self.exchanges: list[Exchange] = []
        self.texts: list[str] = []
        """Each turn as a sentence encoder reads it."""
        self.embeddings = GrowingArray(np.float32)
        self.start_dialogue()

    def __len__(self) -> int:
        return len(self.facts)

    def start_dialogue(self) -> None:
        self.first, self.speakers = len(self), Speakers()
        self._rows: dict[int, int] = {}
        self._seen_words: set[str] = set()
        self._today: float | None = None

    def fact(self, name: str) -> np.ndarray:
        columns = TurnFacts._fields
        return self.facts.values.reshape(-1, len(columns))[:, columns.index(name)]

    def first_passage(self, row: int) -> int:
        return int(self.fact("passages_end")[row - 1]) if row else 0

    def date_fit(self, query: Query, first: int, end: int) -> np.ndarray | float:
        """Give how well the day of each of these rows fits a date that a question names."""
        fits = [period.fit(self.days.values[first:end]) for period in query.periods]
        return np.max(fits, 0) if fits and query.stands_alone else 0.0

    def query(self, message: ParsedMessage, speaker: str | None) -> Query:
        """Read a message as the next one of the dialogue. The turns stay as they are."""
        people = self.speakers.people(message, speaker)
        distinct = _searched(list({stem(word): word for word in message.words}.values()), people)
        words = self.vocabulary.ids(_marked(distinct, message))
        phrases = self.phrases.vocabulary.ids(_marked(_searched(message.phrases, people), message))
        nouns = {n for n, word in zip(words, distinct, strict=True) if word in message.nouns}
        query = Query(message, self.first, len(self), people, words, phrases, nouns)
        if query.end > query.first:
            query.after_answer = self.exchanges[-1].answer is not None
            query.pointers = self._pointers(query)
            query.stands_alone = _stands_alone(query)
            query.about = people.named or (_meant(query) if query.stands_alone else {})
            query.periods = [] if self._today is None else named_periods(message.text, self._today)
        return query

    def add(self, exchange: Exchange) -> Query:
        """Add a turn, and give the query of its question, which sees only the turns before it."""
        question, answer, speaker, turn, day = exchange
        query = self.query(question, speaker)
        people = self._people = query.people
        words = self._without_names(question.words)
        self.words.add(words)
        if len(words) > _LONG_QUESTION:
            self._add_passages(words)
        self.phrases.add(_marked(self._without_names(question.phrases), question))
        antecedents = [pointer.row for pointer in query.pointers if pointer.kind == "pronoun"]
        self._latest = TurnFacts(
            turn,
            people.speaker,
            talks_to=people.listener if question.has("second_person") else NOBODY,
            tells_of_self=question.has("first_person") and not question.asks,
            is_open=question.asks,
            replies=len(self) > self.first and _replies(exchange, self.exchanges[-1]),
            stands_alone=query.stands_alone or len(self) == self.first,
            answered=False,
            tells_time=question.has("tells_time"),
            tells_change=bool(_CHANGE.search(question.text)),
            has_number=any(stem(word)[0].isdigit() for word in words),
            antecedent=antecedents[0] if antecedents else -1,
            new_words=self._count_new(words),
            length=len(words),
            passages_end=len(self.passages),
        )
        asked = _asked_words(self.exchanges[-1].question.text) if self._latest.replies else ()
        self.prompts.add(self._without_names(asked))
        self._rows[turn] = len(self)
        self.speakers.add(speaker, len(self))
        self.exchanges.append(exchange)
        self.days.append(math.nan if day is None else day)
        self._today = self._today if day is None else day
        self.texts.append(people.without_names(question.text))
        self.forms.append(question.form)
        self.facts.append(self._latest)
        if answer:
            self.add_answer(answer)
        return query

    def add_answer(self, answer: ParsedMessage) -> None:
        """Add the answer of the latest turn, which has none yet."""
        words, facts = self._without_names(answer.words), self._latest
        self._add_passages(words)
        self.phrases.extend_last(_marked(self._without_names(answer.phrases), answer))
        self.exchanges[-1] = self.exchanges[-1]._replace(answer=answer)
        self.texts[-1] += " " + self._people.without_names(answer.text)
        self.embeddings.truncate(len(self) - 1)
        self.forms.replace_last(answer.form)
        self.facts.replace_last(
            facts._replace(
                is_open=False,
                answered=True,
                tells_time=facts.tells_time or answer.has("tells_time"),
                new_words=facts.new_words + self._count_new(words),
                passages_end=len(self.passages),
            )
        )

    def _without_names(self, terms: Sequence[str]) -> Sequence[str]:
        names = self._people.names
        return [term for term in terms if term not in names] if names else terms

    def _add_passages(self, words: Sequence[str]) -> None:
        count = math.ceil(len(words) / _PASSAGE_WORDS)
        for n in range(count):
            self.passages.add(words[n * len(words) // count : (n + 1) * len(words) // count])

    def _count_new(self, words: Sequence[str]) -> int:
        before = len(self._seen_words)
        self._seen_words.update(words)
        return len(self._seen_words) - before

    def _pointers(self, query: Query) -> list[Pointer]:
        message, people = query.message, query.people
        pronouns: dict[int, Pointer] = {}
        for text, antecedent, turn, confidence in message.pronouns:
            if turn in self._rows:
                row = self._rows[turn]
                pronouns.setdefault(row, Pointer("pronoun", row, confidence, text, antecedent))
        found = list(pronouns.values())
        if people.addressed:
            found.append(Pointer("addressee", self.speakers.latest_row[people.listener]))
        if (item := picked_item(message.text)) and (row := self._latest_list()) >= 0:
            found.append(Pointer("list", row, word=item))
        if not (found or query.words or people.named):
            found.append(Pointer("bare", query.end - 1))
        return found

    def _latest_list(self) -> int:
        """Choose among recent lists. A clearer one wins, unless it is several turns older."""
        recent = self.exchanges[max(self.first, len(self) - WINDOW) :]
        texts = enumerate((turn.answer or turn.question).text for turn in reversed(recent))
        lists = [(3 * kind - back, back) for back, text in texts if (kind := list_strength(text))]
        return len(self) - 1 - max(lists)[1] if lists else -1


def _searched(terms: Sequence[str], people: People) -> Sequence[str]:
    """Give the terms to search for. A speaker's name counts as the speaker, and not as a word."""
    if people.names:
        terms = [term for term in terms if term not in people.names]
    half = MAX_TERMS // 2
    return terms if len(terms) <= MAX_TERMS else [*terms[:half], *terms[-half:]]


def _marked(terms: Sequence[str], message: ParsedMessage) -> list[str]:
    """Put the terms that end in a name in upper case, so that "Kelly" doesn't find "Megan"."""
    return [term.upper() if term.rpartition(" ")[2] in message.names else term for term in terms]


def _replies(turn: Exchange, previous: Exchange) -> bool:
    """Tell whether a turn may answer a question that the turn before it left open."""
    is_open = previous.answer is None and previous.question.asks
    return is_open and (turn.speaker != previous.speaker or not turn.question.asks)


def _asked_words(text: str) -> list[str]:
    """Give the content words of a message's sentences that end in a question mark."""
    asked = (sentence for sentence in _SENTENCE.findall(text) if "?" in sentence)
    return content_words(" ".join(asked))[-_PASSAGE_WORDS:]


def _stands_alone(query: Query) -> bool:
    message, kinds = query.message, {pointer.kind for pointer in query.pointers}
    # What is said to an assistant is a request, whatever its form.
    if not (message.asks or query.after_answer) or kinds & {"list", "bare"}:
        return False
    if query.people.named:
        return True
    if message.has("demonstrative") and not message.nouns:
        return False
    names_its_own = bool(message.pronouns) and "pronoun" not in kinds
    if len(query.words) >= MANY_WORDS:
        before_pronoun = _THIRD_PERSON.split(message.text, maxsplit=1)[0]
        names_its_own |= not message.nouns.isdisjoint(content_words(before_pronoun))
    names_its_own |= bool(_THE_TALK.search(message.text))
    return bool(query.words) and (names_its_own or not message.has("third_person"))


def _meant(query: Query) -> dict[int, str]:
    """Give the people whom a message is about. In "Do you know where I live?", "I" comes first."""
    message, people = query.message, query.people
    # An assistant's user has no name, but is always the same person.
    if message.has("first_person") and (people.speaker != NOBODY or query.after_answer):
        return {people.speaker: "I"}
    if message.has("second_person") and people.listener != NOBODY:
        return {people.listener: "you"}
    return {}
