"""tokens -> mentions: pronouns resolved to nouns, from left to right."""

import copy
from collections import Counter, deque
from collections.abc import Iterator
from itertools import groupby
from typing import Self

import polars as pl

from dialogcore.runtime.sources import package_version
from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import from_rows
from pdc.coreference.neural import NeuralDiscourse
from pdc.coreference.ranker import RankerDiscourse, load_network
from pdc.coreference.resolution import Discourse, Resolution, is_third_person
from pdc.coreference.salience import SalienceDiscourse
from pdc.coreference.similarity import load_similarity
from pdc.graph.settings import GraphSettings, StepResult
from pdc.graph.side_questions import IS_SIDE
from pdc.graph.trees import Utterance, dialogue_trees, opening

PERIOD, _WARM_UP = 128, 24
"""After each period of turns, the resolver starts afresh from the latest few."""


def start_dialogue(settings: GraphSettings) -> Discourse:
    """Give the chosen resolver's empty discourse, to `add` one dialogue's utterances to."""
    match settings.resolver:
        case "ranker":
            similarity = load_similarity(settings.spacy_model)
            return RankerDiscourse(load_network(), similarity, settings.min_confidence)
        case "neural":
            return NeuralDiscourse(settings.spacy_model)
    return SalienceDiscourse()


def first_remembered(turn: int) -> int:
    """Give the first turn that can affect how a turn's pronouns are resolved."""
    return max((turn - 1) // PERIOD * PERIOD - _WARM_UP, 0) + 1


class Resolver:
    """Resolves one dialogue's utterances, in spoken order, with a bounded memory.

    Later utterances see only the `opening` of a long answer, whose many nouns would push out what
    the talk is about. And a dialogue can be taken up again from `first_remembered`.
    """

    def __init__(self, settings: GraphSettings) -> None:
        self._settings, self._first = settings, 1
        self._discourse = start_dialogue(settings)
        self._recent: deque[Utterance] = deque(maxlen=2 * _WARM_UP)
        self._as_turn: int | None = None

    def add(self, utterance: Utterance, counts: Counter[str]) -> list[Resolution]:
        """Resolve an utterance's pronouns, count those left unresolved, and remember it."""
        turn, remembered = self._as_turn or utterance[0].turn, opening(utterance)
        discourse = self._discourse = self._discourse_at(turn)
        self._first, discourse.counts = first_remembered(turn), Counter()
        whole = discourse.copy() if len(remembered) < len(utterance) else discourse
        found = whole.add(utterance)
        counts.update(whole.counts)
        if whole is not discourse:
            rest = [one for one in found if one.pronoun.token >= len(remembered)]
            found = (discourse.add(remembered) if remembered else []) + rest
        if remembered:
            self._recent.append(remembered)
        return found

    def peek(self, question: Utterance) -> list[Resolution]:
        """Give what `add` would, and remember nothing."""
        return self._discourse_at(question[0].turn).peek(question)

    def fork(self, turn: int) -> Self:
        """Give a copy that takes what is added to it as that turn, and leaves this one as it is."""
        twin = copy.copy(self)
        twin._discourse, twin._first = self._discourse_at(turn).copy(), first_remembered(turn)
        twin._recent, twin._as_turn = self._recent.copy(), turn
        return twin

    def _discourse_at(self, turn: int) -> Discourse:
        if (first := first_remembered(turn)) == self._first:
            return self._discourse
        discourse = start_dialogue(self._settings)
        for utterance in self._recent:
            if utterance[0].turn >= first:
                discourse.add(utterance)
        return discourse


def _resolve(
    utterances: list[Utterance], last: int | None, settings: GraphSettings, counts: Counter[str]
) -> Iterator[Resolution]:
    """Resolve a dialogue. Each turn after `last` is a side question, and starts from there."""
    history = Resolver(settings)
    for turn, said in groupby(utterances, lambda words: words[0].turn):
        resolver = history if last is None or turn <= last else history.fork(last + 1)
        for words in said:
            yield from resolver.add(words, counts)


def resolve_pronouns(
    turns: pl.DataFrame, tokens: pl.DataFrame, settings: GraphSettings
) -> StepResult:
    side = turns.filter(IS_SIDE).select(*DIALOGUE_KEY, "asked_after")
    last_messages = {row[:2]: row[2] for row in side.iter_rows()}
    resolver = settings.resolver
    counts: Counter[str] = Counter()
    rows = []
    pronouns = 0
    for key, utterances in dialogue_trees(tokens):
        pronouns += sum(is_third_person(word) for words in utterances for word in words)
        for found in _resolve(utterances, last_messages.get(key), settings, counts):
            pronoun, head, phrase = found.pronoun, found.nouns[0], found.phrase
            rows.append((
                *key,
                *(pronoun.turn, pronoun.role, pronoun.token, pronoun.start, pronoun.text),
                *(head.turn, head.role, head.token, phrase.text, head.text, phrase.lemma),
                *(resolver, found.confidence),
            ))  # fmt: skip
    doubtful = counts["pronouns_below_min_confidence"]
    counts["pronouns_dummy_or_without_antecedent"] = pronouns - len(rows) - doubtful
    used: dict[str, object] = {
        "resolver": resolver,
        "coreferee_version": package_version("coreferee"),
    }
    if resolver == "ranker":
        used["min_confidence"] = settings.min_confidence
    if resolver == "neural":
        used["coreferee_model_version"] = package_version("coreferee-model-en")
    return StepResult({"mentions": from_rows("mentions", rows)}, counts, used)
