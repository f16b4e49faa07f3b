"""A plug-in's decoder or ranker trains, saves, loads and runs, and its faults are named."""

import pytest
import torch

import pdc.config
import pdc.training
import stm.config
import stm.training
import turnpath
from dialogcore.errors import TurnpathError
from dialogcore.plugins import DECODERS, RANKERS, blaming_plugins
from pdc.data.batching import collate
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows, result_file
from pdc.inference.search import decode
from pdc.model.folder import load_model, save_model
from pdc.model.network import PDC
from stm.model.folder import save_models
from tests.pdc.support import VOCABULARY, WORDS, random_dialogue
from tests.stm.support import no_vectors, planted, scores_of, untrained

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


def test_a_decoder_trains_saves_loads_and_answers(example, tmp_path):
    example("own_models")
    echoes = [Dialogue(word, [], [], [Turn([word], [word], paths=[[1]])]) for word in WORDS[:3]]
    model = pdc.config.ModelConfig(decoder="bigram", width=16, min_word_count=1, dropout=0)
    config = pdc.config.TrainingConfig(epochs=4, learning_rate=0.1, dialogues_per_batch=3)
    trained = pdc.training.train([echoes * 8], [echoes], model, config, tmp_path / "work")
    save_model(trained.as_saved({"resolver": "rules"}, {"trained_on": ""}), tmp_path / "model")
    loaded, search = load_model(tmp_path / "model"), turnpath.SearchConfig(2, length_penalty=0)
    answers = answer_rows(loaded, [row for d in echoes for row in loaded.rows(d, [1])], search)
    assert [answered.text for answered in answers] == WORDS[:3]
    assert result_file(loaded, search, {})["model"]["decoder"] == "bigram"
    assert "own_models" not in (tmp_path / "model/config.json").read_text()
    DECODERS.added.clear()
    with pytest.raises(TurnpathError, match=r"model: needs the decoder 'bigram'.* --plugin"):
        turnpath.load_answerer(tmp_path / "model")


def test_a_ranker_trains_saves_loads_and_ranks(example, tmp_path):
    example("own_models")
    model = stm.config.ModelConfig(name="bag_of_words", min_word_count=1)
    config = stm.config.TrainingConfig(learning_rate=0.02, examples_per_batch=8, negatives=None)
    epochs, corpora = [], (planted(80, 0), planted(20, 1))
    trained = stm.training.train(*corpora, model, config, no_vectors, tmp_path, epochs.append)
    assert epochs[-1]["train_loss"] < epochs[0]["train_loss"]
    save_models([trained], tmp_path / "model")
    ranked = turnpath.load_ranker(tmp_path / "model").rank(["w20", "w3 w16"], ["w4", "w3", "w5"])
    assert ranked[0].text == "w3"
    RANKERS.added.clear()
    with pytest.raises(TurnpathError, match="model: needs the ranker 'bag_of_words'"):
        turnpath.load_ranker(tmp_path / "model")


def with_decoder(name):
    return PDC(pdc.config.ModelConfig(decoder=name, width=16), VOCABULARY, {}).eval()


def changed(base, method, change):
    return type("Changed", (base,), {method: lambda *given: change(getattr(base, method)(*given))})


@pytest.mark.parametrize(
    ("method", "change", "cause"),
    [
        ("forward", lambda log_p: log_p[1:], r"gave \[\d+, \d+\], but must give log probabilities"),
        ("forward", lambda log_p: log_p.exp(), "Apply log_softmax"),
        ("forward", lambda log_p: None, "gave NoneType"),
        ("step", lambda log_p: log_p[:, 0], r"of shape \[1, 5, 'vocabulary'\]"),
    ],
)
def test_a_decoders_wrong_result_is_refused(example, method, change, cause, monkeypatch):
    module = example("own_models")
    base = module.BigramSearch if method == "step" else module.BigramDecoder
    original = getattr(base, method)
    monkeypatch.setattr(base, method, lambda *given: change(original(*given)))
    network = with_decoder("bigram")
    batch = collate(network.rows(random_dialogue(0, turns=1), [1]))
    with pytest.raises(TurnpathError, match=f"decoder 'bigram' .*{cause}"):
        network(batch, true_paths=True)
        decode(network, batch, turnpath.SearchConfig())


@pytest.mark.parametrize(
    ("method", "change", "cause"),
    [
        ("forward", lambda scores: scores[:, None], "a score for each pair"),
        ("forward", lambda scores: scores * torch.nan, "not finite"),
        ("encode_candidates", lambda encoded: encoded.layers[0], "must give `Sequences`"),
    ],
)
def test_a_rankers_wrong_result_is_refused(example, method, change, cause, tmp_path):
    turnpath.register.ranker("mine")(changed(example("own_models").BagOfWords, method, change))
    with pytest.raises(TurnpathError, match=f"ranker 'mine' .*{cause}"):
        scores_of(untrained(stm.config.ModelConfig(name="mine")), planted(2, 0), tmp_path)


def test_an_exception_in_a_method_names_its_class_and_line(example):
    decoder = example("own_models").BigramDecoder
    with (
        pytest.raises(TurnpathError, match=r"'bigram' .*own_models.py: line \d+"),
        blaming_plugins(),
    ):
        decoder.forward(None, None, None, None)
    with pytest.raises(ZeroDivisionError), blaming_plugins():
        _ = 1 / 0


def test_a_class_must_have_its_base_and_methods(example):
    turnpath.register.decoder("plain")(torch.nn.Linear)
    turnpath.register.decoder("bare")(type("Bare", (example("own_models").Decoder,), {}))
    with pytest.raises(TurnpathError, match=r"'plain' .* must be a subclass of .*Decoder"):
        with_decoder("plain")
    with pytest.raises(TurnpathError, match=r"'bare' .* must define `forward`"):
        with_decoder("bare")
