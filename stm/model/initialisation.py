"""The model that training starts from: a new one, or a trained one with new words added."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from dialogcore.errors import TurnpathError
from dialogcore.text.vocabulary import MARKERS, Vocabulary
from dialogcore.training.fine_tuning import load_start, require_same_settings, with_new_words
from stm.config import ModelConfig, TrainingConfig
from stm.data.batching import Texts
from stm.data.examples import Corpus
from stm.data.pretrained import PretrainedEncoder
from stm.data.words import FindVectors, count_words, initial_vectors, spelling_vectors
from stm.model.encoders import FrozenLayers, WordEmbedding
from stm.model.folder import Model, load_models
from stm.model.hybrid.network import HybridSTM
from stm.model.ranker import Ranker, Sizes, ranker_class
from stm.rescoring.rescorer import Rescorer

_TEXTS_FOR_THE_MEAN = 1_000
_WEIGHT_SETTINGS = (
    "name",
    "encoder",
    "layers",
    "hidden",
    "shared_encoder",
    "max_turns",
    "max_words",
)


def new_model(training: Corpus, config: ModelConfig, find_vectors: FindVectors) -> Model:
    """Build an untrained model, with the vocabulary of the training texts."""
    offers_none = _offers_none(training)
    if config.encoder == "pretrained":
        encoder = PretrainedEncoder(config.pretrained, config.layers, config.max_words)
        network = ranker_class(config.name)(config, Sizes(0, encoder.width, offers_none))
        return Model(network, Vocabulary(MARKERS), encoder, {}, _rescorer(config))
    vocabulary, idf = count_words(training.texts, config.min_word_count)
    vectors = partial(initial_vectors, vocabulary, idf, find_vectors)
    ranker = ranker_class(config.name)
    network = ranker.untrained(config, torch.from_numpy(idf), vectors, offers_none)
    return Model(network, vocabulary, None, {}, _rescorer(config))


def from_trained(folder: Path, training: Corpus, config: ModelConfig) -> Model:
    """Give a model with the weights of the one in `folder`, and the training texts' new words.

    A new word starts with the embedding that it had outside the vocabulary, so no score changes.
    """
    start, *others = load_start(load_models, folder, "stm")
    if others:
        raise TurnpathError(
            f"stm.training.start_from: {folder} is an ensemble. Name one of its members, such as "
            f"{folder / 'members' / '0'}."
        )
    keys = (*_WEIGHT_SETTINGS, *(["pretrained"] if start.encoder else []))
    keys += ("cube_turns",) if isinstance(start.network, HybridSTM) else ()
    require_same_settings(config, start.network.config, keys, folder, "stm")
    vocabulary, sizes = start.vocabulary, start.network.sizes
    if not start.encoder:
        corpus_words, _ = count_words(training.texts, config.min_word_count)
        vocabulary = with_new_words(vocabulary, corpus_words)
    new_words = vocabulary.words[len(start.vocabulary) :]
    offers_none = sizes.offers_none or _offers_none(training)
    sizes = Sizes(sizes.words + len(new_words), sizes.width, offers_none)
    network = type(start.network)(config, sizes)
    if not network.training_phases(TrainingConfig()):
        raise TurnpathError(
            f"stm.training.start_from: a {config.name} model has no weights to fine-tune. Set "
            "start_from to null."
        )
    with start.network.own_weights():
        weights = network.state_dict() | start.network.state_dict()
    for name, module in start.network.named_modules():
        if isinstance(module, WordEmbedding):
            added = spelling_vectors(new_words, sizes.width)
            weights[f"{name}.table.weight"] = torch.cat([module.table.weight, added])
    network.load_state_dict(weights)
    return Model(network, vocabulary, start.encoder, {}, _rescorer(config, start.rescorer))


def _rescorer(config: ModelConfig, trained: Rescorer | None = None) -> Rescorer | None:
    if trained and trained.config.language_model == config.language_model:
        trained.config = config
        return trained
    return Rescorer(config) if config.language_model else None


def _offers_none(training: Corpus) -> bool:
    return any(e.right is not None and not e.right.any() for e in training.examples)


def centre_features(network: Ranker, texts: Texts) -> None:
    """Set the mean that a new network subtracts from pretrained states, if it reads any."""
    if isinstance(network, HybridSTM):
        network.fit_statistics(texts)
        return
    for module in network.modules():
        if isinstance(module, FrozenLayers):
            spread = np.linspace(0, len(texts.lengths) - 1, _TEXTS_FOR_THE_MEAN).astype(int)
            (features,) = texts.take(np.unique(spread)).layers
            module.mean.copy_(features.float().mean(0))
