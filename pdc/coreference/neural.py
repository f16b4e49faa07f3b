"""Pronoun resolution by coreferee's neural model, on windows that never reach a later sentence."""

import copy
from collections import deque
from functools import cache

from coreferee.annotation import Annotator
from coreferee.errors import CorefereeError
from coreferee.manager import CorefereeManager
from spacy.language import Language
from spacy.tokens import Token

from dialogcore.errors import TurnpathError
from dialogcore.text.spacy_model import load_spacy
from pdc.coreference.documents import split_sentences, to_doc
from pdc.coreference.dummy_it import is_dummy
from pdc.coreference.resolution import Discourse, Resolution, is_third_person
from pdc.coreference.tokens import to_tokens
from pdc.graph.trees import Utterance, Word

# coreferee looks five sentences back from a pronoun's own, so a longer window would add nothing.
WINDOW_SENTENCES = 6


@cache
def load_annotator(spacy_model: str) -> tuple[Language, Annotator]:
    nlp = load_spacy(spacy_model)
    try:
        return nlp, CorefereeManager.get_annotator(nlp)
    except CorefereeError:
        raise TurnpathError(
            f"graph.resolver: coreferee has no neural model for '{spacy_model}' here. Run "
            "`python -m coreferee install en` and use one of spaCy's en_core_web models, or set "
            "the resolver to ranker."
        ) from None


class NeuralDiscourse(Discourse):
    def __init__(self, spacy_model: str) -> None:
        super().__init__()
        self._nlp, self._annotator = load_annotator(spacy_model)
        self._window: deque[list[Word]] = deque(maxlen=WINDOW_SENTENCES)
        self._known: dict[Word, list[Word]] = {}

    def copy(self) -> "NeuralDiscourse":
        twin = copy.copy(self)
        twin.counts = self.counts.copy()
        twin._window, twin._known = self._window.copy(), self._known.copy()
        return twin

    def add(self, utterance: Utterance) -> list[Resolution]:
        tokens = to_tokens(utterance)
        pronouns = {t.word for t in tokens if is_third_person(t.word) and not is_dummy(t)}
        for sentence in split_sentences(utterance):
            self._window.append(sentence)
            if wanted := pronouns.intersection(sentence):
                self._resolve(wanted)
        return [Resolution(word, self._known[word]) for word in utterance if word in self._known]

    def _resolve(self, pronouns: set[Word]) -> None:
        doc, words = to_doc(self._nlp.vocab, self._window)
        # The model's features include entity types, which no table holds.
        doc = self._nlp.get_pipe("ner")(doc)
        try:
            self._annotator.annotate(doc)
        except Exception:  # coreferee's own pipe hides these; here they are counted.
            self.counts["neural_failures"] += 1
            return
        for token, word in zip(doc, words, strict=True):
            if word in pronouns and (nouns := _follow_chain(token, words, self._known)):
                self._known[word] = nouns


def _follow_chain(pronoun: Token, words: list[Word], known: dict[Word, list[Word]]) -> list[Word]:
    """The nouns of the nearest earlier mention. Earlier windows say what its pronouns meant."""
    for chain in pronoun._.coref_chains:
        if not any(mention.token_indexes == [pronoun.i] for mention in chain):
            continue
        for mention in reversed(chain.mentions):
            if max(mention.token_indexes) < pronoun.i:
                members = [words[index] for index in mention.token_indexes]
                nouns = [noun for member in members for noun in known.get(member, [member])]
                if all(noun.pos in ("NOUN", "PROPN") for noun in nouns):
                    return nouns
    return []
