"""What both models need to start training from a trained model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from dialogcore.errors import TurnpathError
from dialogcore.text.vocabulary import Vocabulary

Loaded = TypeVar("Loaded")


def load_start(load: Callable[[Path], Loaded], folder: Path, section: str) -> Loaded:
    """Give `load(folder)`. If that fails, the message names the setting in `section`."""
    try:
        return load(folder)
    except TurnpathError as error:
        raise TurnpathError(f"{section}.training.start_from: {error}") from None


def require_same_settings(
    given: object, start: object, keys: Iterable[str], folder: Path, section: str
) -> None:
    """Refuse a model config that differs from the start model's in any of `keys`."""
    changes = [
        f"{key}: {_as_yaml(getattr(start, key))} (now {_as_yaml(getattr(given, key))})"
        for key in keys
        if getattr(given, key) != getattr(start, key)
    ]
    if changes:
        raise TurnpathError(
            f"{section}.training.start_from: the weights in {folder} need other settings. In "
            f"{section}.model, set {', '.join(changes)}."
        )


def with_new_words(start: Vocabulary, corpus: Vocabulary) -> Vocabulary:
    """Give `start`, with its ids unchanged, followed by the other words of `corpus`."""
    joined = Vocabulary(list(dict.fromkeys([*start.words, *corpus.words])))
    joined.spellings = start.spellings | corpus.spellings
    return joined


def _as_yaml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
