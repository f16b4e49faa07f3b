"""A MODEL folder: safetensors weights, and JSON for all else that answering needs."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dialogcore.storage.model_files import (
    read_vocabulary,
    read_weights,
    reading_model,
    write_network,
    writing_model,
)
from dialogcore.text.vocabulary import Vocabulary
from pdc.config import ModelConfig
from pdc.data.batching import Row, make_rows
from pdc.data.dialogues import Dialogue
from pdc.model.decoders.prompts import Prompter
from pdc.model.network import PDC

_GPT2 = "gpt2"


@dataclass
class SavedModel:
    network: PDC
    vocabulary: Vocabulary
    graph: dict[str, Any]
    """The settings of the tables that it was trained on."""
    training: dict[str, Any]
    """How it was trained, and on what."""
    prompter: Prompter | None = None

    def rows(self, dialogue: Dialogue, targets: list[int]) -> list[Row]:
        return make_rows(dialogue, targets, self.vocabulary, self.prompter)

    def text(self, word_ids: list[int]) -> str:
        return (self.prompter or self.vocabulary).decode(word_ids)


def save_model(model: SavedModel, folder: Path) -> None:
    config = {
        "model": asdict(model.network.config),
        "video_widths": model.network.video_widths,
        "graph": model.graph,
        "training": model.training,
    }
    with writing_model(folder, "pdc", config) as draft:
        write_network(model.network, model.vocabulary, draft)
        if model.prompter:
            model.prompter.save(draft / _GPT2)


def load_model(folder: Path) -> SavedModel:
    with reading_model(folder, "pdc") as config:
        vocabulary = read_vocabulary(folder)
        settings, prompter, gpt2 = ModelConfig(**config["model"]), None, None
        if settings.decoder == "gpt2":
            # Strictly, or a lost folder would be looked for on Hugging Face.
            prompter = Prompter((folder / _GPT2).resolve(strict=True))
            gpt2 = prompter.network(pretrained=False)
        network = PDC(settings, len(vocabulary), config["video_widths"], gpt2)
        read_weights(network, folder)
        return SavedModel(network, vocabulary, config["graph"], config["training"], prompter)
