"""A new decoder or ranking model needs its own file and one line. This file is such a file."""

import pytest
import torch
from torch import nn

import pdc.config
import pdc.training
import stm.config
import stm.training
import turnpath
from dialogcore.text.vocabulary import END
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows, result_file
from pdc.model.attention import mean_by_turn
from pdc.model.decoders.protocol import Decoder
from pdc.model.folder import load_model, save_model
from stm.model.encoders import WordEmbedding
from stm.model.folder import save_models
from stm.model.inputs import Sequences, length_mask, repad
from stm.model.ranker import Ranker
from tests.pdc.support import WORDS
from tests.stm.support import no_vectors, planted

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


class BigramDecoder(Decoder):
    """Predicts each word from the word before it and the mean state of the question."""

    def __init__(self, config, vocabulary, extra_sources, saved):
        super().__init__(config, vocabulary, extra_sources, saved)
        self.after_word = nn.Embedding(len(vocabulary), len(vocabulary))
        self.from_question = nn.Linear(config.width, len(vocabulary))

    def predict(self, words, turns, context):
        question = mean_by_turn(context.question.states, context.question.first, turns)
        return self.after_word(words), self.from_question(question)

    def forward(self, batch, context, propagated):
        bigram, topic = self.predict(batch.answers.words, batch.answers.turns, context)
        return batch.answers.unpadded(bigram + topic).log_softmax(-1)

    def start_search(self, batch, context, propagated, hypotheses, words):
        _, topic = self.predict(batch.answers.words, batch.targets, context)
        return BigramSearch(self.after_word, topic)


class BigramSearch:
    end = END

    def __init__(self, after_word, topic):
        self.after_word, self.topic = after_word, topic

    def step(self, words):
        return (self.after_word(words) + self.topic).log_softmax(-1)

    def reorder(self, parents):
        """A hypothesis has no state but its latest word."""

    def select_rows(self, rows):
        self.topic = self.topic[rows]


class BagOfWords(Ranker):
    """The dot product of a candidate's and the latest message's summed word vectors."""

    def __init__(self, config, sizes):
        super().__init__(config, sizes)
        self.embedding = WordEmbedding(sizes.words, sizes.width)

    def encode_candidates(self, text):
        sums = repad(self.embedding(text), length_mask(text.lengths)).sum(1)
        return Sequences(torch.ones_like(text.lengths), [sums])

    def forward(self, pairs, candidates):
        latest = self.encode_candidates(pairs.messages).layers[0][pairs.contexts[:, 0]]
        return (latest[pairs.owners] * candidates.layers[0][pairs.offered]).sum(1)


def test_a_new_decoder_trains_saves_loads_and_answers(monkeypatch, tmp_path):
    monkeypatch.setitem(pdc.config.DECODERS, "bigram", (__name__, "BigramDecoder"))
    echoes = [Dialogue(word, [], [], [Turn([word], [word], paths=[[1]])]) for word in WORDS[:3]]
    model = pdc.config.ModelConfig(decoder="bigram", width=16, min_word_count=1, dropout=0)
    config = pdc.config.TrainingConfig(epochs=4, learning_rate=0.1, dialogues_per_batch=3)
    trained = pdc.training.train([echoes * 8], [echoes], model, config, tmp_path / "work")
    save_model(trained.as_saved({"resolver": "rules"}, {"trained_on": ""}), tmp_path / "model")
    loaded, search = load_model(tmp_path / "model"), turnpath.SearchConfig(2, length_penalty=0)
    answers = answer_rows(loaded, [row for d in echoes for row in loaded.rows(d, [1])], search)
    assert [answered.text for answered in answers] == WORDS[:3]
    assert result_file(loaded, search, {})["model"]["decoder"] == "bigram"


def test_a_new_ranking_model_trains_saves_loads_and_ranks(monkeypatch, tmp_path):
    monkeypatch.setitem(stm.config.MODELS, "bag", stm.config.ModelEntry(__name__, "BagOfWords"))
    model = stm.config.ModelConfig(name="bag", min_word_count=1)
    config = stm.config.TrainingConfig(learning_rate=0.02, examples_per_batch=8, negatives=None)
    epochs, corpora = [], (planted(80, 0), planted(20, 1))
    trained = stm.training.train(*corpora, model, config, no_vectors, tmp_path, epochs.append)
    assert epochs[-1]["train_loss"] < epochs[0]["train_loss"]
    save_models([trained], tmp_path / "model")
    ranked = turnpath.load_ranker(tmp_path / "model").rank(["w20", "w3 w16"], ["w4", "w3", "w5"])
    assert ranked[0].text == "w3"


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="decoder is 'gtp2', but must be one of mtn, pretrained"):
        pdc.config.ModelConfig(decoder="gtp2")
    with pytest.raises(ValueError, match=r"name is 'smn', but must be one of stm, .*, tfidf"):
        stm.config.ModelConfig(name="smn")
