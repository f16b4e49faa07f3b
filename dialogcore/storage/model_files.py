"""What every MODEL folder shares: a versioned config.json, a vocabulary and safetensors weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from dialogcore.errors import TurnpathError, require_known_format
from dialogcore.storage.files import publish_folder, scratch_folder, write_json
from dialogcore.text.vocabulary import Vocabulary

FORMAT_VERSION = 3
_CONFIG, _VOCABULARY, _WEIGHTS = "config.json", "vocabulary.json", "model.safetensors"
_SPELLINGS = "spellings.json"
_COMMANDS = {"pdc": "answer", "stm": "rank"}


@contextmanager
def writing_model(folder: Path, kind: str, config: dict[str, Any]) -> Iterator[Path]:
    """Yield a draft that holds the config, and takes the name `folder` once it is whole."""
    with scratch_folder(folder.parent) as scratch:
        draft = scratch / "model"
        write_json(draft / _CONFIG, {"format_version": FORMAT_VERSION, "kind": kind, **config})
        yield draft
        publish_folder(draft, folder)


@contextmanager
def reading_model(folder: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Yield the config. An error in the block is reported as a damaged model folder."""
    try:
        config = json.loads((folder / _CONFIG).read_bytes())
        require_known_format(folder, "model", config["format_version"], FORMAT_VERSION)
        if config["kind"] != kind:
            raise TurnpathError(
                f"{folder}: is a model for `turnpath {_COMMANDS[config['kind']]}`. Give one such "
                f"as models/{kind}."
            )
        yield config
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise TurnpathError(
            f"{folder}: not a whole {kind.upper()} model ({type(error).__name__}: "
            f"{error!s:.200}). Give the folder that training wrote, such as models/{kind}."
        ) from None


def model_kind(folder: Path) -> str:
    """Give "pdc" or "stm". An unreadable folder counts as PDC's, whose loader names the fault."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / _CONFIG).read_bytes())["kind"]
    return "pdc"


def write_network(network: nn.Module, vocabulary: Vocabulary, folder: Path) -> None:
    write_json(folder / _VOCABULARY, vocabulary.words)
    if vocabulary.spellings:
        write_json(folder / _SPELLINGS, vocabulary.spellings)
    write_weights(network, folder)


def write_weights(network: nn.Module, folder: Path) -> None:
    weights = {name: weight.contiguous() for name, weight in network.state_dict().items()}
    (folder / _WEIGHTS).write_bytes(save(weights))


def read_vocabulary(folder: Path) -> Vocabulary:
    vocabulary = Vocabulary(json.loads((folder / _VOCABULARY).read_bytes()))
    if (folder / _SPELLINGS).exists():
        vocabulary.spellings = dict(json.loads((folder / _SPELLINGS).read_bytes()))
    return vocabulary


def read_weights(network: nn.Module, folder: Path) -> None:
    network.load_state_dict(load_file(folder / _WEIGHTS))
    network.eval()
