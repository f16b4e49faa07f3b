"""A MODEL folder: safetensors weights, and JSON for all else that answering needs."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dialogcore.model_files import (
    read_vocabulary,
    read_weights,
    reading_model,
    write_network,
    writing_model,
)
from dialogcore.vocabulary import Vocabulary
from pdc.model.config import ModelConfig
from pdc.model.network import PDC


@dataclass
class SavedModel:
    network: PDC
    vocabulary: Vocabulary
    graph: dict[str, Any]
    """The settings of the tables that it was trained on."""
    training: dict[str, Any]
    """How it was trained, and on what."""


def save_model(model: SavedModel, folder: Path) -> None:
    config = {
        "model": asdict(model.network.config),
        "video_widths": model.network.video_widths,
        "graph": model.graph,
        "training": model.training,
    }
    with writing_model(folder, "pdc", config) as draft:
        write_network(model.network, model.vocabulary, draft)


def load_model(folder: Path) -> SavedModel:
    with reading_model(folder, "pdc") as config:
        vocabulary = read_vocabulary(folder)
        network = PDC(ModelConfig(**config["model"]), len(vocabulary), config["video_widths"])
        read_weights(network, folder)
        return SavedModel(network, vocabulary, config["graph"], config["training"])
