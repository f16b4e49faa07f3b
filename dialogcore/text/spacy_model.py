"""Loading a spaCy model by name or folder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dialogcore.errors import TurnpathError

if TYPE_CHECKING:
    from spacy.language import Language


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
