"""Loading Hugging Face models, with errors that name the setting at fault."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dialogcore.errors import TurnpathError

# With `use_kernels`, a model on a GPU downloads code whenever it changes between eval and train.
MODEL_OPTIONS: dict[str, Any] = {"dtype": "float32", "use_kernels": False}


class UnloadableModel(TurnpathError):
    cause: str
    """The reason alone, without the setting or advice."""


@contextmanager
def loading(name: object, setting: str, wanted: str) -> Iterator[None]:
    # It takes seconds to import, and most runs have no use for it.
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        cause = " ".join(str(error).split())[:300]
        refusal = UnloadableModel(
            f"{setting}: '{name}' can't be loaded ({cause}). "
            f"Name {wanted} on Hugging Face, or a folder that holds one."
        )
        refusal.cause = cause
        raise refusal from None


def load_encoder(name: str, setting: str, **tokenizer_options: Any) -> tuple[Any, Any]:
    """Give the tokenizer and network of the encoder `name`, which came from the key `setting`."""
    from transformers import AutoModel, AutoTokenizer

    with loading(name, setting, "an encoder"):
        tokenizer = AutoTokenizer.from_pretrained(name, **tokenizer_options)
        model = AutoModel.from_pretrained(name, **MODEL_OPTIONS).eval()
        if model.config.is_encoder_decoder:
            raise ValueError("it has a decoder too")
        return tokenizer, model


def split_layers(model: Any, lowest: int, setting: str) -> tuple[Any, Any]:
    """Give the model's `lowest` layers and its other layers, each as a module."""
    from torch.nn import ModuleList

    count = model.config.num_hidden_layers
    if lowest > count:
        raise TurnpathError(
            f"{setting} is {lowest}, but the pretrained model has only {count} layers. Lower it."
        )
    stacks = [m for m in model.modules() if isinstance(m, ModuleList) and len(m) == count]
    if lowest and not stacks:
        raise TurnpathError(
            f"{setting} is {lowest}, but the pretrained model has no separate layers. Set it to 0."
        )
    return ModuleList(s[:lowest] for s in stacks), ModuleList(s[lowest:] for s in stacks)
