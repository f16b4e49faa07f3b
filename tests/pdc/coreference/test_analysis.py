"""The analysis of stored words must equal coreferee's own, on spaCy's documents."""

from types import SimpleNamespace

import pytest
import spacy
from coreferee.data_model import Mention
from coreferee.rules import RulesAnalyzerFactory

from pdc.coreference.analysis import analyzer
from pdc.coreference.mentions import start_dialogue
from pdc.coreference.neural import LONGEST_SENTENCE, split_sentences, to_doc
from pdc.coreference.resolution import is_third_person
from pdc.graph.settings import GraphSettings
from tests.pdc.coreference.parses import long_list, parse

TEXTS = [
    "Mary Ann Smith and her brother, a cook, met the king. He told them that she liked it.",
    "Is it a cat or a dog? The boys, the girls and Peter Jones feed it, and they enjoy themselves.",
    "By the way, the man who owns the cups washes them, and his wife pours water into them.",
]


@pytest.mark.parametrize("text", TEXTS)
def test_verdicts_equal_those_of_coreferee(text):
    (utterance,) = parse([(text, "")])
    nlp = spacy.blank("en")
    stock, ours = RulesAnalyzerFactory.get_rules_analyzer(nlp), analyzer()
    doc, _ = to_doc(nlp.vocab, split_sentences(utterance))
    stock.initialize(doc)
    tokens = ours.analyze(utterance)
    nouns = [token for token in tokens if token.pos_ in ("NOUN", "PROPN")]
    verdicts = set()
    for noun in nouns:
        real = doc[noun.i]
        assert ours.is_independent_noun(noun) == stock.is_independent_noun(real)
        for method in ("get_dependent_siblings", "get_propn_subtree"):
            expected = [token.i for token in getattr(stock, method)(real)]
            assert [token.i for token in getattr(ours, method)(noun)] == expected
        for pronoun in (token for token in tokens if is_third_person(token.word)):
            verdict = stock.is_potential_anaphoric_pair(Mention(real), doc[pronoun.i], False)
            assert ours.agreement([noun], pronoun) == verdict
            verdicts.add(verdict)
    assert {0, 2} <= verdicts


@pytest.mark.parametrize("resolver", ["ranker", "rules"])
@pytest.mark.parametrize("noun", [("goats", "NOUN", "NNS"), ("Anna", "PROPN", "NNP")])
def test_a_list_of_any_length(resolver, noun):
    discourse = start_dialogue(GraphSettings(resolver=resolver))
    assert discourse.add(long_list(3000, *noun)) == []
    (after,) = parse([("A cup fell, and it broke near them.", "")])
    assert discourse.add(after)[0].phrase.text == "cup"


def test_a_long_sentence_is_cut_into_trees():
    utterance = long_list(200, "goats", "NOUN", "NNS")
    pieces = split_sentences(utterance)
    doc, words = to_doc(spacy.blank("en").vocab, pieces)
    assert words == utterance
    assert [len(sentence) for sentence in doc.sents] == [len(piece) for piece in pieces]
    assert max(map(len, pieces)) == LONGEST_SENTENCE


def test_the_word_lists_are_those_that_coreferee_loads():
    stock = RulesAnalyzerFactory.get_rules_analyzer(SimpleNamespace(meta={"lang": "en"}))
    assert vars(analyzer()) == {
        name: set(x) if isinstance(x, list) else x for name, x in vars(stock).items()
    }
