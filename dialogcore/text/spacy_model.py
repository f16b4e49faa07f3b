"""Loading a spaCy model by name or folder."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from dialogcore.errors import TurnpathError

if TYPE_CHECKING:
    from spacy.language import Language

_TRANSFORMER_PLUGINS = ("spacy_curated_transformers", "spacy_transformers")


def import_spacy_without_torch() -> None:
    """Save a worker the seconds and memory of torch, which thinc imports wherever it is installed.

    Only for Turnpath's own processes: spaCy can then run no transformer pipeline, so this does
    nothing where one is installed. Other code can still import torch.
    """
    if "torch" in sys.modules or any(map(find_spec, _TRANSFORMER_PLUGINS)):
        return
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        import_module("spacy")
    finally:
        del sys.modules["torch"]


def load_spacy(
    name: str, exclude: Sequence[str] = (), setting: str = "graph.spacy_model"
) -> "Language":
    # Imported here because linking with converted vectors needs no spaCy, which takes seconds.
    import spacy

    try:
        return spacy.load(name, exclude=list(exclude))
    except OSError:
        raise TurnpathError(
            f"{setting}: '{name}' is neither an installed spaCy model nor a model's "
            f"folder. Install it with `python -m spacy download {name}`."
        ) from None
