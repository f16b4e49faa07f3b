"""Stored parses as spaCy documents again, which is what coreferee reads."""

from collections.abc import Sequence

from spacy.tokens import Doc
from spacy.vocab import Vocab

from pdc.graph.trees import Utterance, Word

# Stands between utterances, so that no rule reads across into the next one.
_BREAK = Word(0, "", 0, "\n", "\n", "SPACE", "ROOT", 0, "_SP", "", 0)


def to_doc(vocab: Vocab, utterances: Sequence[Utterance]) -> tuple[Doc, list[Word]]:
    """One document for the utterances, and the stored word behind each of its tokens."""
    words = [word for utterance in utterances for word in (*utterance, _BREAK)]
    doc = Doc(
        vocab,
        words=[word.text for word in words],
        lemmas=[word.lemma for word in words],
        pos=[word.pos for word in words],
        tags=[word.tag for word in words],
        morphs=[word.morph for word in words],
        deps=[word.dep for word in words],
        heads=[index + word.head - word.token for index, word in enumerate(words)],
    )
    return doc, words
