"""A MODEL folder: safetensors weights, and JSON for all else that answering needs."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from dialogcore.errors import TurnpathError
from dialogcore.files import publish_folder, scratch_folder, write_json
from dialogcore.vocabulary import Vocabulary
from pdc.model.config import ModelConfig
from pdc.model.network import PDC

FORMAT_VERSION = 1
_CONFIG, _VOCABULARY, _WEIGHTS = "config.json", "vocabulary.json", "model.safetensors"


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
        "format_version": FORMAT_VERSION,
        "kind": "pdc",
        "model": asdict(model.network.config),
        "video_widths": model.network.video_widths,
        "graph": model.graph,
        "training": model.training,
    }
    with scratch_folder(folder.parent) as scratch:
        draft = scratch / "model"
        write_json(draft / _CONFIG, config)
        write_json(draft / _VOCABULARY, model.vocabulary.words)
        (draft / _WEIGHTS).write_bytes(save(model.network.state_dict()))
        publish_folder(draft, folder)


def load_model(folder: Path) -> SavedModel:
    try:
        config = json.loads((folder / _CONFIG).read_bytes())
        if config["format_version"] > FORMAT_VERSION:
            raise TurnpathError(
                f"{folder}: has model format {config['format_version']}, and this Turnpath reads "
                f"up to {FORMAT_VERSION}. Upgrade Turnpath."
            )
        vocabulary = Vocabulary(json.loads((folder / _VOCABULARY).read_bytes()))
        network = PDC(ModelConfig(**config["model"]), len(vocabulary), config["video_widths"])
        network.load_state_dict(load_file(folder / _WEIGHTS))
        return SavedModel(network.eval(), vocabulary, config["graph"], config["training"])
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise TurnpathError(
            f"{folder}: not a whole PDC model ({type(error).__name__}: {error!s:.200}). Give the "
            "folder that training wrote, such as models/pdc."
        ) from None
