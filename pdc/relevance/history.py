"""The turns so far, indexed, and a message made ready to be compared with them."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dialogcore.text.vectors import file_vectors, spacy_vectors
from pdc.graph.settings import GraphSettings
from pdc.relevance.arrays import GrowingArray
from pdc.relevance.ellipsis import list_strength, picked_item
from pdc.relevance.messages import Exchange, ParsedMessage
from pdc.relevance.speakers import NOBODY, People, Speakers
from pdc.relevance.terms import TermIndex

WINDOW = 14
"""How many turns back a message may be a reply or a follow-up."""
MAX_TERMS = 200
"""A longer message is matched by the first and the last half of this many words and sub-nodes."""
TURN_FACTS = ("speaker", "talks_to", "is_open", "replies", "tells_time", "antecedent", "new_words")
"""The columns of `History.facts`."""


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
    about: dict[int, str] = field(default_factory=dict)
    """The speakers whom it asks about, each with its word for them: a name, "I" or "you"."""
    pointers: list[Pointer] = field(default_factory=list)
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
        self.words, self.phrases = TermIndex(vectors), TermIndex(vectors, settings.threshold)
        self.forms, self.facts = GrowingArray(np.float64), GrowingArray(np.int32)
        self.texts: list[str] = []
        """Each turn as a sentence encoder reads it."""
        self.embeddings = GrowingArray(np.float32)
        self.start_dialogue()

    def __len__(self) -> int:
        return len(self.facts)

    def start_dialogue(self) -> None:
        self.first, self.speakers = len(self), Speakers()
        self._seen_words: set[int] = set()
        self._recent: deque[Exchange] = deque(maxlen=WINDOW)

    def fact(self, name: str) -> np.ndarray:
        return self.facts.values[:, TURN_FACTS.index(name)]

    def query(self, message: ParsedMessage, speaker: str | None) -> Query:
        """Read a message as the next one of the dialogue. The turns stay as they are."""
        people = self.speakers.people(message, speaker)
        words = self.words.ids(_searched(message.words, people))
        phrases = self.phrases.ids(_searched(message.phrases, people))
        query = Query(message, self.first, len(self), people, words, phrases)
        if query.end > query.first:
            query.after_answer = self._recent[-1].answer is not None
            query.pointers = self._pointers(query)
            query.stands_alone = _stands_alone(query)
            query.about = people.named or (_meant(message, people) if query.stands_alone else {})
        return query

    def add(self, exchange: Exchange) -> Query:
        """Add a turn, and give the query of its question, which sees only the turns before it."""
        question, answer, speaker = exchange
        query = self.query(question, speaker)
        said, people = [question, answer] if answer else [question], query.people
        words = self.words.ids({w: None for m in said for w in m.words if w not in people.names})
        self.words.add_turn(words)
        phrases = {p: None for m in said for p in m.phrases if p not in people.names}
        self.phrases.add_turn(self.phrases.ids(phrases))
        antecedents = [pointer.row for pointer in query.pointers if pointer.kind == "pronoun"]
        seen_before = len(self._seen_words)
        self._seen_words.update(words)
        self.speakers.add(speaker, len(self))
        replies = bool(self._recent) and _replies(exchange, self._recent[-1])
        self._recent.append(exchange)
        self.texts.append(people.without_names(" ".join(message.text for message in said)))
        self.forms.append(said[-1].form)
        self.facts.append((
            people.speaker,
            people.listener if question.has("second_person") else NOBODY,
            question.asks and answer is None,
            replies,
            question.has("tells_time") or said[-1].has("tells_time"),
            antecedents[0] if antecedents else -1,
            len(self._seen_words) - seen_before,
        ))  # fmt: skip
        return query

    def _pointers(self, query: Query) -> list[Pointer]:
        message, people = query.message, query.people
        pronouns: dict[int, Pointer] = {}
        for text, antecedent, turn, confidence in message.pronouns:
            if (row := self.first + turn - 1) < query.end:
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
        texts = enumerate(
            (answer or question).text for question, answer, _ in reversed(self._recent)
        )
        lists = [(3 * kind - back, back) for back, text in texts if (kind := list_strength(text))]
        return len(self) - 1 - max(lists)[1] if lists else -1


def _searched(terms: Sequence[str], people: People) -> Sequence[str]:
    """Give the terms to search for. A speaker's name counts as the speaker, and not as a word."""
    if people.names:
        terms = [term for term in terms if term not in people.names]
    half = MAX_TERMS // 2
    return terms if len(terms) <= MAX_TERMS else [*terms[:half], *terms[-half:]]


def _replies(turn: Exchange, previous: Exchange) -> bool:
    """Tell whether a turn may answer a question that the turn before it left open."""
    is_open = previous.answer is None and previous.question.asks
    return is_open and (turn.speaker != previous.speaker or not turn.question.asks)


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
    return bool(query.words) and (names_its_own or not message.has("third_person"))


def _meant(message: ParsedMessage, people: People) -> dict[int, str]:
    """Give the people whom a message is about. In "Do you know where I live?", "I" comes first."""
    for form, number, word in (
        ("first_person", people.speaker, "I"),
        ("second_person", people.listener, "you"),
    ):
        if number != NOBODY and message.has(form):
            return {number: word}
    return {}
