"""The rows of the paper's Tables 4 to 6, as changes to a workspace's params."""

from dataclasses import dataclass, field
from typing import Any

# Every row starts from the paper's method, whatever the workspace has in these keys.
PAPER_METHOD: dict[str, Any] = {
    "corpora.reranker": [],
    "graph.semantics": "compositional",
    "graph.encoder": None,
    "pdc.model.edges": "two_way",
    "pdc.model.graph_propagation": True,
    "pdc.model.path_propagation": True,
    "pdc.model.paths": "learned",
    "pdc.search.path_beam_size": 1,
    "pdc.search.consensus": 0,
}


@dataclass(frozen=True)
class Row:
    title: str
    changes: dict[str, Any] = field(default_factory=dict)
    oracle: bool = False


_NO_GRAPH = {"pdc.model.graph_propagation": False}
_NO_PATH = {"pdc.model.path_propagation": False}
_TEMPORAL = {"pdc.model.edges": "temporal", **_NO_PATH}
_GLOBAL, _FULL = ({"graph.semantics": semantics} for semantics in ("global", "full"))

# Gaps are measured from each table's first row.
TABLES = {
    "pdc-4": {
        "pdc": Row("PDC: compositional, graph and path"),
        "no_path": Row("compositional, graph", _NO_PATH),
        "temporal": Row("compositional, temporal graph", _TEMPORAL),
        "no_graph": Row("compositional, path", _NO_GRAPH),
        "global": Row("global, graph and path", _GLOBAL),
        "global_no_path": Row("global, graph", _GLOBAL | _NO_PATH),
        "global_temporal": Row("global, temporal graph", _GLOBAL | _TEMPORAL),
        "global_no_graph": Row("global, path", _GLOBAL | _NO_GRAPH),
        "full": Row("fully connected, graph", _FULL | _NO_PATH),
        "full_temporal": Row("fully connected, temporal graph", _FULL | _TEMPORAL),
        "mtn": Row("the decoder alone", _NO_GRAPH | _NO_PATH),
    },
    "pdc-5": {
        "greedy": Row("learned, greedy"),
        "beam": Row("learned, beam search", {"pdc.search.path_beam_size": 5}),
        "oracle": Row(
            "ORACLE, from the first reference", {"pdc.training.decoder_path": "ground_truth"}, True
        ),
        "random": Row("random", {"pdc.model.paths": "random"}),
        **{
            f"last_{n}": Row(f"last {n}", {"pdc.model.paths": "last", "pdc.model.last_turns": n})
            for n in range(10, 0, -1)
        },
    },
    "pdc-6": {"local": Row("local"), "global": Row("global", _GLOBAL)},
    "pdc-extras": {
        "pdc": Row("PDC"),
        "consensus": Row("consensus of 24 samples", {"pdc.search.consensus": 24}),
        "reranked": Row("reranked by STM", {"corpora.reranker": ["avsd"]}),
        "contextual": Row(
            "contextual sub-nodes", {"graph.encoder": "sentence-transformers/all-MiniLM-L6-v2"}
        ),
    },
}
