"""Turnpath's public Python API. docs/reference/python.md lists it; every other name may change."""

import importlib
from typing import TYPE_CHECKING, Any

import turnpath._resume_hint
import turnpath._shadowing  # noqa: F401

# isort: split
from dialogcore.errors import TurnpathError
from pdc.config import SearchConfig
from pdc.graph.settings import GraphSettings
from turnpath import register

if TYPE_CHECKING:
    from dialogcore.storage.tables import read_table
    from pdc.graph.turn_graph import Edge, TurnGraph
    from turnpath.api.answering import Answer, Answerer, load_answerer
    from turnpath.api.conversation import Conversation, RelevantTurn
    from turnpath.api.ranking import Candidate, Pool, Ranker, load_ranker
    from turnpath.api.tables import Tables, build_graphs, open_tables

__all__ = [
    "Answer",
    "Answerer",
    "Candidate",
    "Conversation",
    "Edge",
    "GraphSettings",
    "Pool",
    "Ranker",
    "RelevantTurn",
    "SearchConfig",
    "Tables",
    "TurnGraph",
    "TurnpathError",
    "build_graphs",
    "load_answerer",
    "load_ranker",
    "open_tables",
    "read_table",
    "register",
]

# Loaded on first use, so that the command line starts without pyarrow, and tables without torch.
_MODULES = {
    "read_table": "dialogcore.storage.tables",
    **dict.fromkeys(("Edge", "TurnGraph"), "pdc.graph.turn_graph"),
    **dict.fromkeys(("Answer", "Answerer", "load_answerer"), "turnpath.api.answering"),
    **dict.fromkeys(("Conversation", "RelevantTurn"), "turnpath.api.conversation"),
    **dict.fromkeys(("Candidate", "Pool", "Ranker", "load_ranker"), "turnpath.api.ranking"),
    **dict.fromkeys(("Tables", "build_graphs", "open_tables"), "turnpath.api.tables"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'turnpath' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)
