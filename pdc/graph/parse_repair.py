"""Repairs of parses that would merge words into one phrase which are not one thing.

In "Is the couch red?" and "Does the dog bark?" nothing stands between subject and predicate, and
spaCy often reads the two as a compound noun.
"""

import re

from spacy.tokens import Doc, Token

_COLOURS = frozenset({
    "beige", "black", "blue", "brown", "dark", "gray", "green", "grey", "orange", "pink", "purple",
    "red", "white", "yellow",
})  # fmt: skip
_CONTENT = frozenset({"ADJ", "NOUN", "NUM", "PROPN", "VERB"})
_NO_WORD = re.compile(r"^[\W_]+$|[(){}\[\]=<>|\\]")
_ASIDES = frozenset({"cc", "conj", "intj", "neg", "punct"})
_ASIDE_ADVERBS = frozenset({"also", "now", "so", "then", "too", "why"})


def repair_parse(doc: Doc) -> None:
    """Split such compounds in place, and tag emoji and scraps of code as symbols."""
    for word in doc:
        if word.pos_ in _CONTENT and not word.is_alpha and _NO_WORD.search(word.text):
            word.pos_ = "SYM"
    for subject in [word for word in doc if word.dep_ == "compound"]:
        last = subject.head
        if last.i != subject.i + 1 or last.tag_ != "NN" or last.dep_ == "compound":
            continue
        verb = _inverted_verb(last)
        if verb is not None and verb.lemma_ != "be" and _lacks_main_verb(verb, last):
            _make_verb(subject, last, verb)
        elif (
            verb is not None and verb.lemma_ == "be" and _lacks_predicate(verb, last)
        ) or _is_colour_of_a_thing(last):
            _make_adjective(subject, last)


def _inverted_verb(noun: Token) -> Token | None:
    """Give the "be", "do" or modal that opens a question just before this noun's phrase."""
    doc, first = noun.doc, noun.i
    while first and doc[first - 1].dep_ in ("amod", "case", "compound", "det", "neg", "poss"):
        first -= 1
    if not first or not ((verb := doc[first - 1]).lemma_ in ("be", "do") or verb.tag_ == "MD"):
        return None
    before = doc[verb.i - 1] if verb.i else None
    opens = before is None or before.is_punct or before.tag_ in ("CC", "RB", "UH", "WRB")
    root = verb.head if verb.dep_ == "aux" else verb
    return verb if opens and root.right_edge.text not in (".", "!") else None


def _lacks_predicate(be: Token, noun: Token) -> bool:
    others = (word for word in (*be.children, *noun.rights) if word != noun)
    indefinite = any(word.lower_ in ("a", "an") for word in noun.lefts)
    return (
        noun.head == be
        and not indefinite
        and all(word.dep_ in _ASIDES or word.lower_ in _ASIDE_ADVERBS for word in others)
    )


def _lacks_main_verb(auxiliary: Token, noun: Token) -> bool:
    if any(word.dep_ == "relcl" for word in noun.rights):
        return False
    if auxiliary.head == noun:
        return True
    # An earlier subject makes it a main verb: "he often does the paper work".
    return noun.head == auxiliary and not any(
        word.dep_ in ("aux", "ccomp", "nsubj", "xcomp")
        for word in auxiliary.children
        if word != noun
    )


def _is_colour_of_a_thing(noun: Token) -> bool:
    """Tell "paint the couch red" from "it is brick red"."""
    definite = any(word.lower_ == "the" or word.dep_ == "poss" for word in noun.lefts)
    return noun.lower_ in _COLOURS and definite


def _make_adjective(subject: Token, predicate: Token) -> None:
    head = predicate.head
    _move_modifiers(predicate, subject)
    if head == predicate:
        subject.dep_ = "nsubj"
    else:
        subject.head = head
        subject.dep_ = "nsubj" if predicate.dep_ == "attr" else predicate.dep_
        predicate.dep_ = "acomp" if head.lemma_ == "be" else "oprd"
    _retag(predicate, "ADJ", "JJ", "Degree=Pos")


def _make_verb(subject: Token, verb: Token, auxiliary: Token) -> None:
    _move_modifiers(verb, subject)
    subject.dep_ = "nsubj"
    if verb.head == auxiliary:
        verb.head = verb if auxiliary.head == auxiliary else auxiliary.head
        verb.dep_ = auxiliary.dep_
        for word in [*auxiliary.children, auxiliary]:
            word.head = verb
    auxiliary.dep_, auxiliary.pos_ = "aux", "AUX"
    _retag(verb, "VERB", "VB", "VerbForm=Inf")


def _move_modifiers(old: Token, new: Token) -> None:
    for word in list(old.lefts):
        if word != new and word.dep_ in ("amod", "compound", "det", "nmod", "nummod", "poss"):
            word.head = new


def _retag(word: Token, pos: str, tag: str, morph: str) -> None:
    word.pos_, word.tag_ = pos, tag
    word.set_morph(morph)  # type: ignore[attr-defined]
