"""`turnpath evaluate-graphs`: pronouns, relevance and true paths, scored against public labels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from pdc.evaluation.relevance.labelled import read_cast, read_memories, read_molweni
from pdc.graph.settings import GraphSettings

_READERS: dict[str, Callable[[Path], list]] = {
    **{name: partial(read_memories, name) for name in ("locomo", "beam", "qmsum")},
    **{"molweni": read_molweni, "cast": read_cast},
}


def evaluate_graphs(
    folder: Path, split: str, encoder: str, reader: str | None, reranker: str | None = None
) -> dict[str, Any]:
    """Give the figures of each set that the folder has. Files and models are checked first."""
    names = {
        **{"vispro": f"vispro_{split}.jsonl", "locomo": f"locomo_{split}.json"},
        **{"beam": f"beam_{split}", "qmsum": f"qmsum_{split}"},
        **{"molweni": f"molweni_{split}.json", "cast": "cast2020.json"},
    }
    paths = {key: folder / name for key, name in names.items() if (folder / name).exists()}
    missing = ", ".join(name for key, name in names.items() if key not in paths)
    if not paths:
        raise TurnpathError(
            f"{folder}: has no {missing}. docs/reference/relevance.md says where to get each."
        )
    sets = {key: _READERS[key](path) for key, path in paths.items() if key in _READERS}

    # These bring in torch, which takes seconds to load.
    from pdc.evaluation.pronouns import evaluate_vispro
    from pdc.evaluation.relevance import figures
    from pdc.evaluation.relevance.reader import load_reader
    from pdc.evaluation.relevance.systems import Models
    from pdc.evaluation.true_paths import evaluate_true_paths
    from pdc.relevance.encoder import cross_encoder, sentence_encoder

    for load, name in (
        (sentence_encoder, encoder),
        (cross_encoder, reranker),
        (load_reader, reader),
    ):
        if name:
            load(name)
    settings, models = GraphSettings(), Models(encoder, reranker)
    used = {"split": split, **models._asdict(), "reader": reader, "not found": missing}
    found: dict[str, Any] = {"settings": used}
    if "vispro" in paths:
        found["vispro"] = evaluate_vispro(paths["vispro"], settings)
    short = {"molweni": figures.evaluate_molweni, "cast": figures.evaluate_cast}
    for key, labelled in sets.items():
        if key in short:
            found[key] = short[key](labelled, settings, Models(encoder))
        else:
            own_reader = reader if key == "locomo" else None
            found |= figures.evaluate_long(key, labelled, settings, models, own_reader)
            found |= evaluate_true_paths(key, paths[key], settings)
    return found


def as_markdown(figures: dict[str, Any]) -> str:
    from pdc.evaluation.pronouns import vispro_table
    from pdc.evaluation.relevance.figures import relevance_tables

    settings = "; ".join(f"{name}: {value}" for name, value in figures["settings"].items() if value)
    parts = [settings, relevance_tables(figures)]
    if "vispro" in figures:
        parts.insert(1, f"## VisPro (Yu et al., 2019)\n\n{vispro_table(figures['vispro'])}")
    return "\n\n".join(filter(None, parts))
