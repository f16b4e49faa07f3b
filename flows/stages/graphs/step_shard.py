"""A worker's side of a graph stage."""

from collections import Counter
from pathlib import Path

from dialogcore.text.spacy_model import import_spacy_without_torch
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_shard

_USES_SPACY = ("tokens", "mentions")


def build_step(
    step: str, shard: str, source: Path, out: Path, settings: GraphSettings
) -> Counter[str]:
    if step in _USES_SPACY:
        import_spacy_without_torch()
    return build_shard(step, shard, source, out, settings)
