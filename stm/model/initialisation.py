"""An untrained model, with what it takes from the training texts."""

from functools import partial

import numpy as np
import torch

from dialogcore.text.vocabulary import MARKERS, Vocabulary
from stm.config import ModelConfig
from stm.data.batching import Texts
from stm.data.examples import Corpus
from stm.data.pretrained import PretrainedEncoder
from stm.data.words import FindVectors, count_words, initial_vectors
from stm.model.encoders import FrozenLayers
from stm.model.folder import Model
from stm.model.ranker import Ranker, Sizes, ranker_class

_TEXTS_FOR_THE_MEAN = 1_000


def new_model(training: Corpus, config: ModelConfig, find_vectors: FindVectors) -> Model:
    offers_none = any(e.right is not None and not e.right.any() for e in training.examples)
    if config.encoder == "pretrained":
        encoder = PretrainedEncoder(config.pretrained, config.layers, config.max_words)
        network = ranker_class(config.name)(config, Sizes(0, encoder.width, offers_none))
        return Model(network, Vocabulary(MARKERS), encoder, {})
    vocabulary, idf = count_words(training.texts, config.min_word_count)
    vectors = partial(initial_vectors, vocabulary, idf, find_vectors)
    ranker = ranker_class(config.name)
    network = ranker.untrained(config, torch.from_numpy(idf), vectors, offers_none)
    return Model(network, vocabulary, None, {})


def centre_features(network: Ranker, texts: Texts) -> None:
    for module in network.modules():
        if isinstance(module, FrozenLayers):
            spread = np.linspace(0, len(texts.lengths) - 1, _TEXTS_FOR_THE_MEAN).astype(int)
            (features,) = texts.take(np.unique(spread)).layers
            module.mean.copy_(features.float().mean(0))
