"""A MODEL folder: safetensors weights, and JSON for all else that answering needs."""

from copy import copy
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from dialogcore.errors import TurnpathError
from dialogcore.plugins import DECODERS, EDGE_RULES, PATH_RULES
from dialogcore.storage.model_files import (
    read_vocabulary,
    read_weights,
    reading_model,
    write_network,
    writing_model,
)
from dialogcore.text.vocabulary import Vocabulary
from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue
from pdc.data.rows import Row
from pdc.model.network import PDC

# A model of format 1 stores no limits. It read the whole of any dialogue of up to 500 turns.
_FORMAT_1_LIMITS = {"max_turns": 500, "max_history_words": None, "max_words": None}


@dataclass
class SavedModel:
    network: PDC
    vocabulary: Vocabulary
    graph: dict[str, Any]
    """The settings of the tables that it was trained on."""
    training: dict[str, Any]
    """How it was trained, and on what."""
    feature_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """How each stream's features were made, if Turnpath made them."""

    def rows(self, dialogue: Dialogue, targets: list[int]) -> list[Row]:
        return self.network.rows(dialogue, targets)

    def text(self, word_ids: list[int]) -> str:
        return self.network.decoder.text(word_ids)

    def along(self, rule: str | None) -> Self:
        """Give a model that shares these weights, and follows the paths of any `rule`."""
        if rule is None:
            return self
        config, network = self.network.config, copy(self.network)
        if not (config.retrieves and config.reads_relevance):
            raise TurnpathError(
                f"The search asks for `{rule}` paths, but this model doesn't retrieve its turns by "
                "their relevance. Leave `paths` unset, or train with pdc.model.retrieval: true."
            )
        network.config = replace(config, paths=rule)
        return replace(self, network=network)


def save_model(model: SavedModel, folder: Path) -> None:
    config = {
        "model": asdict(model.network.config),
        "video_widths": model.network.video_widths,
        "initial_vocabulary_size": model.network.embed.initial_size,
        "answer_limit": model.network.answer_limit,
        "graph": model.graph,
        "training": model.training,
        "feature_settings": model.feature_settings,
    }
    with writing_model(folder, "pdc", config) as draft:
        write_network(model.network, model.vocabulary, draft)
        model.network.decoder.save_files(draft)


def load_model(folder: Path) -> SavedModel:
    with reading_model(folder, "pdc") as config:
        vocabulary = read_vocabulary(folder)
        settings = _FORMAT_1_LIMITS | config["model"]
        # Earlier releases stored the pretrained decoder under this name too.
        if settings["decoder"] == "gpt2":
            settings["decoder"] = "pretrained"
        DECODERS.require(settings["decoder"], folder)
        EDGE_RULES.require(config["graph"].get("edge_rule", "similar"), folder)
        if (model := ModelConfig(**settings)).has_paths:
            PATH_RULES.require(model.paths, folder)
        network = PDC(model, vocabulary, config["video_widths"], folder)
        network.answer_limit = config.get("answer_limit", network.answer_limit)
        network.embed.initial_size = config.get("initial_vocabulary_size", len(vocabulary))
        read_weights(network, folder)
        features = config.get("feature_settings", {})
        return SavedModel(network, vocabulary, config["graph"], config["training"], features)
