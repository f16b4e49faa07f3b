"""A model folder may be shared, so none of its files may spell out a text of its training data."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from transformers import AutoTokenizer

from dialogcore.text.cleanup import split_words
from dialogcore.text.vocabulary import Vocabulary
from pdc import config as pdc_config
from pdc import training as pdc_training
from pdc.data.dialogues import Dialogue, Turn
from pdc.model.folder import save_model
from stm import config as stm_config
from stm import training as stm_training
from stm.model.folder import save_models
from tests.pdc.support import write_causal_model
from tests.stm.support import EVERY_NETWORK, corpus_of, no_vectors, small_config, write_encoder

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

CARD = "4929170355218846"
# The tiny encoder knows the words w0 to w39.
PLANTED = f"w31 w7 w22 w4 w18 quillon marsh owes larkfield rent by visa {CARD}"


def leaks(folder):
    """Gives the files that hold the card, three of the words in a row, or five of their ids."""
    words = split_words(PLANTED)
    encodings = [
        Vocabulary(json.loads(file.read_text())).encode(words)
        for file in folder.rglob("vocabulary.json")
    ] + [
        AutoTokenizer.from_pretrained(file.parent).encode(PLANTED, add_special_tokens=False)
        for file in folder.rglob("tokenizer_config.json")
    ]
    # Padding and unknown words are runs of one id, which spell nothing.
    runs = [run for ids in encodings for run in windows(ids, 5) if len(set(run)) > 3]
    spelled = [(CARD,), *windows(words, 3), *runs]
    patterns = [r"\W+".join(map(str, parts)).encode() for parts in spelled]
    patterns += [
        re.escape(np.array(run, f"<i{size}").tobytes()) for run in runs for size in (2, 4, 8)
    ]
    found = re.compile(b"|".join(patterns), re.IGNORECASE).search
    return [file.name for file in folder.rglob("*") if file.is_file() and found(file.read_bytes())]


def windows(items, size):
    return [items[start : start + size] for start in range(len(items) - size + 1)]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return write_causal_model(tmp_path_factory.mktemp("llama"), "llama")


def trained_stm(model, work, **changes):
    corpus = corpus_of([([PLANTED] * 2, [f"{PLANTED} w{n}", f"w{n}"], [0]) for n in range(8)])
    config = stm_config.TrainingConfig(epochs=1, negatives=None, language_model_steps=1)
    work.mkdir()
    return stm_training.train(corpus, corpus, model, replace(config, **changes), no_vectors, work)


@pytest.mark.parametrize("decoder", ["mtn", "pretrained"])
def test_pdc(decoder, llama, tmp_path):
    words = split_words(PLANTED)
    shards = [[Dialogue(str(n), words, words, [Turn(words, words)] * 2) for n in range(4)]]
    model = pdc_config.ModelConfig(width=32, heads=2, decoder=decoder, pretrained=llama)
    config = pdc_config.TrainingConfig(epochs=1)
    trained = pdc_training.train(shards, shards, model, config, tmp_path / "work")
    save_model(trained.as_saved({}, {}), tmp_path / "model")
    assert leaks(tmp_path / "model") == []


@pytest.mark.parametrize("name", EVERY_NETWORK)
def test_stm_with_a_rescorer(name, llama, tmp_path):
    encoder = write_encoder(tmp_path / "bert")
    model = small_config(encoder, language_model=llama, **EVERY_NETWORK[name])
    save_models([trained_stm(model, tmp_path / "work")], tmp_path / "model")
    assert leaks(tmp_path / "model") == []


def test_fine_tuning_drops_the_training_text_that_an_earlier_release_stored(llama, tmp_path):
    model = small_config("none", language_model=llama)
    start = trained_stm(model, tmp_path / "first")
    start.rescorer.backgrounds = [start.rescorer.line(PLANTED)]
    save_models([start], tmp_path / "start")
    assert leaks(tmp_path / "start") == ["rescoring.json"]
    tuned = trained_stm(model, tmp_path / "second", start_from=str(tmp_path / "start"))
    save_models([tuned], tmp_path / "model")
    assert leaks(tmp_path / "model") == []


def test_the_search_finds_words_and_binary_ids(llama, tmp_path):
    folder = shutil.copytree(llama, tmp_path / "model")
    (folder / "ngrams.json").write_text(json.dumps({"marsh owes larkfield rent": 1}))
    np.save(folder / "ids.npy", AutoTokenizer.from_pretrained(folder).encode(PLANTED))
    assert sorted(leaks(folder)) == ["ids.npy", "ngrams.json"]
