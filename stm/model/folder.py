"""An STM MODEL folder: one network, or an ensemble with a folder for each member."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dialogcore.plugins import RANKERS
from dialogcore.storage.model_files import (
    read_vocabulary,
    read_weights,
    reading_model,
    write_network,
    writing_model,
)
from dialogcore.text.vocabulary import Vocabulary
from stm.config import ModelConfig
from stm.data.batching import Texts
from stm.data.pretrained import FeatureTexts, PretrainedEncoder, SubwordTexts
from stm.data.words import WordTexts
from stm.model.hybrid.network import HybridSTM
from stm.model.ranker import Ranker, Sizes, ranker_class
from stm.rescoring.rescorer import Rescorer

_ENCODER, _LANGUAGE_MODEL, _MEMBERS = "encoder", "language_model", "members"


@dataclass
class Model:
    network: Ranker
    vocabulary: Vocabulary
    encoder: PretrainedEncoder | None
    training: dict[str, Any]
    """How it was trained, and on what."""
    rescorer: Rescorer | None = None

    def __post_init__(self) -> None:
        if self.encoder and isinstance(self.network, HybridSTM):
            self.network.attach(self.encoder)

    def read(self, texts: Sequence[str], features: Path) -> Texts:
        """Encode texts as the network's input. `features` is a file for pretrained states."""
        if self.encoder and isinstance(self.network, HybridSTM):
            return SubwordTexts(texts, self.encoder)
        if self.encoder:
            return FeatureTexts(texts, self.encoder, features)
        network = self.network
        return WordTexts(texts, self.vocabulary, network.sizes.width, network.config.max_words)


def save_models(members: Sequence[Model], folder: Path) -> None:
    if len(members) > 1:
        with writing_model(folder, "stm", {_MEMBERS: len(members)}) as draft:
            for number, member in enumerate(members):
                save_models([member], draft / _MEMBERS / str(number))
        return
    (model,) = members
    config = {
        "model": asdict(model.network.config),
        "sizes": asdict(model.network.sizes),
        "training": model.training,
    }
    with writing_model(folder, "stm", config) as draft:
        with model.network.own_weights():
            write_network(model.network, model.vocabulary, draft)
        if model.encoder:
            model.encoder.save(draft / _ENCODER)
        if model.rescorer:
            model.rescorer.save(draft / _LANGUAGE_MODEL)


def load_models(folder: Path) -> list[Model]:
    with reading_model(folder, "stm") as stored:
        if _MEMBERS in stored:
            members = (folder / _MEMBERS / str(number) for number in range(stored[_MEMBERS]))
            return [model for member in members for model in load_models(member)]
        config = ModelConfig(**stored["model"])
        RANKERS.require(config.name, folder)
        network = ranker_class(config.name)(config, Sizes(**stored["sizes"]))
        read_weights(network, folder)
        encoder = rescorer = None
        if config.encoder == "pretrained":
            # A name that is no folder would be looked up online.
            place = (folder / _ENCODER).resolve(strict=True)
            encoder = PretrainedEncoder(str(place), config.layers, config.max_words)
        if config.language_model:
            rescorer = Rescorer(config, (folder / _LANGUAGE_MODEL).resolve(strict=True))
        return [Model(network, read_vocabulary(folder), encoder, stored["training"], rescorer)]
