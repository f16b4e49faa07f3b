import spacy
from spacy.tokens import Doc

from pdc.graph.parsing import MatcherByKind


def test_matches_are_those_of_the_english_ruler():
    nlp = spacy.load("en_core_web_lg", exclude=["ner"])
    ruler = nlp.get_pipe("attribute_ruler")
    by_kind = MatcherByKind(ruler)
    texts = [
        "He ain't gonna do it, so let's go. She's got her keys and I like her.",
        "There is a dog, and it is there. Is that what that man has?",
        "Y'all  gotta\nsee that he has left.",
        "",
    ]
    for doc in nlp.pipe(texts * 2, disable=["attribute_ruler", "lemmatizer"]):
        assert sorted(by_kind(doc)) == sorted(ruler.matcher(doc, allow_missing=True))


def test_a_rule_on_anything_but_the_kind_is_tried_at_every_place():
    ruler = spacy.blank("en").add_pipe("attribute_ruler")
    ruler.add([[{"LOWER": "a", "SPACY": False}]], {"LEMMA": "last"})
    ruler.add([[{"LOWER": "b", "OP": "+"}]], {"LEMMA": "run"})
    doc = Doc(ruler.vocab, words=["b", "b", "a", "a"], spaces=[True, True, True, False])
    spans = sorted((start, end) for _, start, end in MatcherByKind(ruler)(doc))
    assert spans == [(0, 1), (0, 2), (1, 2), (3, 4)]
