"""`turnpath evaluate-graphs`: pronouns and relevance, scored against four sets of public labels."""

from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from pdc.evaluation.relevance.labelled import read_cast, read_locomo, read_molweni
from pdc.graph.settings import GraphSettings


def evaluate_graphs(folder: Path, split: str, encoder: str, reader: str | None) -> dict[str, Any]:
    """Give the figures of each set by its name. Files and models are checked before any work."""
    names = (
        f"vispro_{split}.jsonl",
        f"locomo_{split}.json",
        f"molweni_{split}.json",
        "cast2020.json",
    )
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise TurnpathError(
            f"{folder}: has no {', '.join(missing)}. "
            "docs/reference/relevance.md says where to get each file."
        )
    vispro, locomo, molweni, cast = (folder / name for name in names)
    memories, dialogues, topics = read_locomo(locomo), read_molweni(molweni), read_cast(cast)

    # These bring in torch, which takes seconds to load.
    from pdc.evaluation.pronouns import evaluate_vispro
    from pdc.evaluation.relevance import figures
    from pdc.evaluation.relevance.reader import load_reader
    from pdc.relevance.encoder import sentence_encoder

    sentence_encoder(encoder)
    if reader:
        load_reader(reader)
    settings = GraphSettings()
    return {
        "settings": {"split": split, "encoder": encoder, "reader": reader},
        "vispro": evaluate_vispro(vispro, settings),
        "molweni": figures.evaluate_molweni(dialogues, settings, encoder),
        "cast": figures.evaluate_cast(topics, settings, encoder),
        **figures.evaluate_locomo(memories, settings, encoder, reader),
    }


def as_markdown(figures: dict[str, Any]) -> str:
    from pdc.evaluation.pronouns import vispro_table
    from pdc.evaluation.relevance.figures import relevance_tables

    settings = "; ".join(f"{name}: {value}" for name, value in figures["settings"].items() if value)
    pronouns = f"## VisPro (Yu et al., 2019)\n\n{vispro_table(figures['vispro'])}"
    return "\n\n".join([settings, pronouns, relevance_tables(figures)])
