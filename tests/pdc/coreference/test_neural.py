"""The neural path, on small weights that coreferee's own code trains here."""

import pickle
import sys
from collections import Counter
from importlib.util import find_spec

import polars as pl
import pytest
from coreferee.annotation import Annotator
from coreferee.rules import RulesAnalyzerFactory
from coreferee.tendencies import (
    ENSEMBLE_SIZE,
    DocumentPairInfo,
    TendenciesAnalyzer,
    create_thinc_model,
    generate_feature_table,
)
from thinc.api import Adam, SequenceCategoricalCrossentropy, fix_random_seed

from dialogcore.errors import TurnpathError
from dialogcore.text.spacy_model import load_spacy
from pdc.coreference.mentions import resolve_pronouns, start_dialogue
from pdc.coreference.neural import load_annotator
from pdc.graph.settings import GraphSettings
from tests.pdc.coreference.parses import long_list, parse
from tests.support import entry, rows_of, tables_of

NEURAL = GraphSettings(resolver="neural")
TURNS = [("who is there ?", "a man with a book .")] + [("does he move ?", "yes , he walks .")] * 6


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    fix_random_seed(0)
    nlp = load_spacy(NEURAL.spacy_model)
    rules = RulesAnalyzerFactory.get_rules_analyzer(nlp)
    docs = list(nlp.pipe(["A man met a boy. He smiled.", "A cup hit a plate. It broke."]))
    for doc in docs:
        rules.initialize(doc)
        doc[-3]._.coref_chains.temp_potential_referreds[0].true_in_training = True
    features = generate_feature_table(docs, nlp)
    tendencies = TendenciesAnalyzer(rules, nlp, features)
    pairs = [DocumentPairInfo.from_doc(d, tendencies, ENSEMBLE_SIZE, is_train=True) for d in docs]
    truth = [output for pair in pairs for output in pair.training_outputs]
    model = create_thinc_model()
    model.initialize(X=pairs, Y=truth)
    guesses, backprop = model.begin_update(pairs)
    backprop(SequenceCategoricalCrossentropy()(guesses, truth)[0])
    model.finish_update(Adam())

    root = tmp_path_factory.mktemp("weights")
    package = root / "coreferee_model_en" / "lg_3_8_0"
    package.mkdir(parents=True)
    for folder in (package, package.parent):
        (folder / "__init__.py").touch()
    (package / "feature_table.bin").write_bytes(pickle.dumps(features))
    model.to_disk(package / "model")
    yield root
    load_annotator.cache_clear()


@pytest.fixture
def installed(weights, monkeypatch):
    monkeypatch.syspath_prepend(weights)
    yield
    for name in [name for name in sys.modules if name.startswith("coreferee_model_")]:
        del sys.modules[name]


def test_auto_takes_the_neural_model_and_follows_chains_across_windows(installed):
    mentions = rows_of(TURNS, "mentions", settings=NEURAL)
    assert [(m["antecedent_head"], m["resolver"]) for m in mentions] == [("man", "neural")] * 12


def test_later_utterances_change_nothing(installed):
    start = [("does he move before the man sits ?", "a boy and a man look at him .")]
    alone = rows_of(start, "mentions", settings=NEURAL)
    followed = rows_of([*start, ("is he a guy ?", "he is a king .")], "mentions", settings=NEURAL)
    assert [row for row in followed if row["turn"] == 1] == alone
    assert any(row["turn"] == 2 for row in followed)


def test_it_reaches_five_utterances_back(installed):
    noun, filler, pronoun, _ = parse([("A man sings.", "Really?"), ("Does he dance?", "No.")])
    for distance in (5, 6):
        discourse = start_dialogue(NEURAL)
        for utterance in (noun, *[filler] * (distance - 1)):
            discourse.add(utterance)
        peeked = discourse.peek(pronoun)
        assert peeked == discourse.add(pronoun)
        assert [found.phrase.text for found in peeked] == ["man"] * (distance == 5)


def test_a_list_of_any_length(installed):
    discourse = start_dialogue(NEURAL)
    discourse.add(long_list(1500, "goats", "NOUN", "NNS"))
    (found,) = discourse.add(parse([("A girl smiles, and she sings.", "")])[0])
    assert (found.phrase.text, discourse.counts) == ("girl", Counter())


def test_installed_weights_leave_the_default_resolver_as_it_is(installed):
    assert {row["resolver"] for row in rows_of(TURNS, "mentions", settings=GraphSettings())} == {
        "ranker"
    }


def test_failures_are_counted(installed, monkeypatch):
    monkeypatch.setattr(Annotator, "annotate", lambda *_: 1 / 0)
    tables = tables_of(entry(TURNS), steps=["tokens"])
    turns, tokens = (pl.DataFrame(tables[name]) for name in ("turns", "tokens"))
    assert resolve_pronouns(turns, tokens, NEURAL).counts == Counter(
        neural_failures=12, pronouns_dummy_or_without_antecedent=12
    )


@pytest.mark.skipif(bool(find_spec("coreferee_model_en")), reason="the real weights are installed")
def test_without_weights_neural_is_refused():
    load_annotator.cache_clear()
    with pytest.raises(TurnpathError, match="coreferee install en"):
        load_annotator(NEURAL.spacy_model)
