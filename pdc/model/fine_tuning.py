"""A network that starts from a trained model's weights, with a new corpus's words added."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from dialogcore.errors import TurnpathError
from dialogcore.text.vocabulary import UNKNOWN, Vocabulary
from dialogcore.training.fine_tuning import load_start, require_same_settings, with_new_words
from pdc.config import ModelConfig
from pdc.model.folder import load_model
from pdc.model.network import PDC

_WEIGHT_SETTINGS = (
    "width",
    "heads",
    "decoder_layers",
    "encoder_layers",
    "decoder",
    "graph_propagation",
    "path_propagation",
    "paths",
    "history",
)


def from_trained(
    folder: Path, config: ModelConfig, corpus_words: Vocabulary, video_widths: Mapping[str, int]
) -> tuple[PDC, Vocabulary]:
    """Give a network with the weights of the model in `folder`, and its extended vocabulary.

    The trained model read a new word as <unknown>, so each new word starts as a copy of that
    token. Until it is trained, the network gives every old word the same probability as before.
    """
    start = load_start(load_model, folder, "pdc")
    keys = (*_WEIGHT_SETTINGS, *start.network.decoder.weight_settings)
    require_same_settings(config, start.network.config, keys, folder, "pdc")
    if video_widths != start.network.video_widths:
        raise TurnpathError(
            f"pdc.training.start_from: {folder} was trained with "
            f"{_describe(start.network.video_widths)}, but this corpus has "
            f"{_describe(video_widths)}. Give the corpus the same features, or start from a model "
            "that was trained with the corpus's."
        )
    vocabulary = with_new_words(start.vocabulary, corpus_words)
    network = PDC(config, vocabulary, video_widths, folder)
    shapes = {name: weight.shape for name, weight in network.state_dict().items()}
    # A model that was trained without retrieval lacks the weights that score relevant turns.
    weights = network.state_dict() | start.network.state_dict()
    network.load_state_dict({name: _extended(weights[name], shapes[name]) for name in shapes})
    network.embed.initial_size = start.network.embed.initial_size
    network.decoder.words_added(len(vocabulary) - len(start.vocabulary))
    return network, vocabulary


def _extended(weight: Tensor, shape: torch.Size) -> Tensor:
    """Extend a weight with copies of <unknown>'s. Any axis that grew is an axis of words."""
    for axis, (old, new) in enumerate(zip(weight.shape, shape, strict=True)):
        if new > old:
            weight = weight.index_select(
                axis, torch.tensor([*range(old), *[UNKNOWN] * (new - old)])
            )
    return weight


def _describe(video_widths: Mapping[str, int]) -> str:
    streams = ", ".join(f"{name} (width {width})" for name, width in sorted(video_widths.items()))
    return f"the feature streams {streams}" if streams else "no feature streams"
