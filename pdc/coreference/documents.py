"""Stored parses as spaCy documents again, which is what coreferee's neural model reads."""

from collections.abc import Sequence

from spacy.tokens import Doc
from spacy.vocab import Vocab

from pdc.graph.trees import Utterance, Word

# coreferee recurses along a sentence's lists, and its time grows with the square of their length.
LONGEST_SENTENCE = 80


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
