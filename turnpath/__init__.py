"""Turnpath's public Python API. docs/python.md lists it; every other name may change."""

import importlib
from typing import TYPE_CHECKING, Any

from dialogcore.errors import TurnpathError
from pdc.graph.settings import GraphSettings
from pdc.model.config import SearchConfig

if TYPE_CHECKING:
    from dialogcore.tables import read_table
    from pdc.graph.turn_graph import Edge, TurnGraph
    from turnpath._answer import Answer, Answerer, load_answerer
    from turnpath._rank import Candidate, Ranker, load_ranker
    from turnpath._tables import Tables, build_graphs, open_tables

__all__ = [
    "Answer",
    "Answerer",
    "Candidate",
    "Edge",
    "GraphSettings",
    "Ranker",
    "SearchConfig",
    "Tables",
    "TurnGraph",
    "TurnpathError",
    "build_graphs",
    "load_answerer",
    "load_ranker",
    "open_tables",
    "read_table",
]

# Loaded on first use, so that the command line starts without pyarrow, and tables without torch.
_MODULES = {
    "read_table": "dialogcore.tables",
    **dict.fromkeys(("Edge", "TurnGraph"), "pdc.graph.turn_graph"),
    **dict.fromkeys(("Answer", "Answerer", "load_answerer"), "turnpath._answer"),
    **dict.fromkeys(("Candidate", "Ranker", "load_ranker"), "turnpath._rank"),
    **dict.fromkeys(("Tables", "build_graphs", "open_tables"), "turnpath._tables"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'turnpath' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)
