"""Pronoun resolution by coreferee's neural model, on windows that never reach a later sentence."""

from collections import deque
from collections.abc import Sequence
from functools import cache

from coreferee.annotation import Annotator
from coreferee.errors import CorefereeError
from coreferee.manager import CorefereeManager
from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.vocab import Vocab

from dialogcore.errors import TurnpathError
from dialogcore.text.spacy_model import load_spacy
from pdc.coreference.non_referring import is_dummy
from pdc.coreference.resolution import Discourse, Resolution, is_third_person, to_tokens
from pdc.graph.trees import Utterance, Word

# coreferee looks five sentences back from a pronoun's own, so a longer window would add nothing.
WINDOW_SENTENCES = 6
# coreferee recurses along a sentence's lists, and its time grows with the square of their length.
LONGEST_SENTENCE = 80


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
    """Give the nouns of the nearest earlier mention. `known` resolves earlier windows' pronouns."""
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


def split_sentences(utterance: Utterance) -> list[list[Word]]:
    """Give an utterance's sentences, with any very long one cut into pieces."""
    # A sentence goes on for as long as an arc spans the gap between two words.
    reach = list(range(len(utterance)))
    for word in utterance:
        left, right = sorted((word.token, word.head))
        reach[left] = max(reach[left], right)
    sentences: list[list[Word]] = []
    end = -1
    for word in utterance:
        if word.token > end or len(sentences[-1]) == LONGEST_SENTENCE:
            sentences.append([])
        sentences[-1].append(word)
        end = max(end, reach[word.token])
    return sentences


def to_doc(vocab: Vocab, sentences: Sequence[list[Word]]) -> tuple[Doc, list[Word]]:
    """Give one document for the sentences, and the stored word behind each of its tokens."""
    words: list[Word] = []
    heads: list[int] = []
    deps: list[str] = []
    for sentence in sentences:
        shift = len(words) - sentence[0].token
        inside = range(sentence[0].token, sentence[-1].token + 1)
        # In a piece of a sentence, words whose heads were cut off hang from its first root.
        root = next(word for word in sentence if word.head == word.token or word.head not in inside)
        for word in sentence:
            kept = word.head in inside
            heads.append(shift + (word.head if kept else root.token))
            deps.append(word.dep if kept else "ROOT" if word is root else "dep")
        words += sentence
    doc = Doc(
        vocab,
        words=[word.text for word in words],
        lemmas=[word.lemma for word in words],
        pos=[word.pos for word in words],
        tags=[word.tag for word in words],
        morphs=[word.morph for word in words],
        deps=deps,
        heads=heads,
    )
    return doc, words
