"""Pronoun resolution by coreferee's neural model, on windows that never reach a later utterance."""

from collections import Counter
from collections.abc import Iterator, Sequence

from coreferee.errors import CorefereeError
from coreferee.manager import CorefereeManager
from spacy.tokens import Token

from dialogcore.errors import TurnpathError
from dialogcore.text.spacy_model import load_spacy
from pdc.graph.coreference.documents import to_doc
from pdc.graph.coreference.dummy_it import is_dummy
from pdc.graph.coreference.salience import Resolution, is_third_person
from pdc.graph.trees import Utterance, Word

# coreferee looks five sentences back from a pronoun, so a longer window would add nothing.
WINDOW_UTTERANCES = 6


class NeuralResolver:
    name = "neural"

    def __init__(self, spacy_model: str) -> None:
        self._nlp = load_spacy(spacy_model)
        try:
            self._annotator = CorefereeManager.get_annotator(self._nlp)
        except CorefereeError:
            raise TurnpathError(
                f"graph.resolver: coreferee has no neural model for '{spacy_model}' here. Run "
                "`python -m coreferee install en`, or set the resolver to rules."
            ) from None

    def resolve(
        self, utterances: Sequence[Utterance], counts: Counter[str]
    ) -> Iterator[Resolution]:
        known: dict[Word, list[Word]] = {}
        for end, current in enumerate(utterances, start=1):
            if not any(is_third_person(word) for word in current):
                continue
            doc, words = to_doc(self._nlp.vocab, utterances[max(end - WINDOW_UTTERANCES, 0) : end])
            # The model's features include entity types, which no table holds.
            doc = self._nlp.get_pipe("ner")(doc)
            try:
                self._annotator.annotate(doc)
            except Exception:  # coreferee's own pipe hides these; here they are counted.
                counts["neural_failures"] += 1
                continue
            for token in doc[-len(current) - 1 :]:
                word = words[token.i]
                if is_third_person(word) and not is_dummy(token):
                    nouns = _follow_chain(token, words, known)
                    if nouns:
                        known[word] = nouns
                        yield word, nouns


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
