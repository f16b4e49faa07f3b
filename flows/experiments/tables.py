"""The comparison tables. A row is a set of changes to the workspace's params."""

from dataclasses import dataclass, field
from typing import Any, Literal

CORPUS = "<corpus>"
"""In a list of corpora, stands for the one that the table is built on."""


@dataclass(frozen=True)
class Row:
    title: str
    changes: dict[str, Any] = field(default_factory=dict)
    against: str | None = None
    """The row that its gaps are measured from, unless the table has one for all."""
    oracle: bool = False
    """Whether PDC follows oracle paths on the test sets."""
    members: tuple[str, ...] = ()
    """The rows whose trained STM models it joins into an ensemble."""


@dataclass(frozen=True)
class Table:
    measures: Literal["answers", "rankings", "graphs"]
    method: dict[str, Any]
    """What every row starts from, whatever the workspace has in these keys."""
    rows: dict[str, Row]
    against: str | None = None
    """A row that is always built, and that the others' gaps are measured from."""
    long_contexts: int | None = None
    """Contexts of more turns than this are also scored apart."""

    def changes(self, row: str, corpus: str) -> dict[str, Any]:
        changes = self.method | self.rows[row].changes
        return {key: [corpus] if value == [CORPUS] else value for key, value in changes.items()}

    def baseline(self, row: str) -> str | None:
        return self.rows[row].against or self.against


_PDC: dict[str, Any] = {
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
_STM = {"stm.model.name": "stm", "stm.model.encoder": "gru", "stm.model.linked_turns": 0}
_NO_GRAPH = {"pdc.model.graph_propagation": False}
_NO_PATH = {"pdc.model.path_propagation": False}
_TEMPORAL = {"pdc.model.edges": "temporal", **_NO_PATH}
_GLOBAL, _FULL = ({"graph.semantics": semantics} for semantics in ("global", "full"))
# The STM paper trains DAM on one wrong response for each right one.
_ONE_TO_ONE = {"stm.training.negatives": 1}


def _stm(**keys: Any) -> dict[str, Any]:
    return {f"stm.model.{key}": value for key, value in keys.items()}


TABLES = {
    "pdc-4": Table(
        "answers",
        _PDC,
        against="pdc",
        rows={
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
    ),
    "pdc-5": Table(
        "answers",
        _PDC,
        against="greedy",
        rows={
            "greedy": Row("learned, greedy"),
            "beam": Row("learned, beam search", {"pdc.search.path_beam_size": 5}),
            "oracle": Row(
                "ORACLE, from the first reference",
                {"pdc.training.decoder_path": "ground_truth"},
                oracle=True,
            ),
            "random": Row("random", {"pdc.model.paths": "random"}),
            **{
                f"last_{n}": Row(
                    f"last {n}", {"pdc.model.paths": "last", "pdc.model.last_turns": n}
                )
                for n in range(10, 0, -1)
            },
        },
    ),
    "pdc-6": Table(
        "graphs",
        _PDC,
        against="local",
        rows={"local": Row("local"), "global": Row("global", _GLOBAL)},
    ),
    "pdc-extras": Table(
        "answers",
        _PDC,
        against="pdc",
        rows={
            "pdc": Row("PDC"),
            "consensus": Row("consensus of 24 samples", {"pdc.search.consensus": 24}),
            "reranked": Row("reranked by STM", {"corpora.reranker": [CORPUS]}),
            "contextual": Row(
                "contextual sub-nodes", {"graph.encoder": "sentence-transformers/all-MiniLM-L6-v2"}
            ),
        },
    ),
    "stm-1": Table(
        "rankings",
        _STM,
        rows={
            "tfidf": Row("TF-IDF", _stm(name="tfidf")),
            "dual_lstm": Row("Dual LSTM", _stm(name="dual_lstm")),
            "dam": Row("DAM", _stm(name="dam") | _ONE_TO_ONE),
            "dam_finetuned": Row("DAM+Fine-tune", _stm(name="dam_finetuned") | _ONE_TO_ONE),
            "dme": Row("DME", _stm(name="dme")),
            "dme_smn": Row("DME-SMN", _stm(name="dme_smn")),
            "stm_transformer": Row("STM(Transformer)", _stm(encoder="transformer")),
            "stm_lstm": Row("STM(LSTM)", _stm(encoder="lstm")),
            "stm_gru": Row("STM(GRU)"),
            "stm_ensemble": Row(
                "STM(Ensemble)", members=("stm_gru", "stm_lstm", "stm_transformer")
            ),
            "stm_pretrained": Row("STM(pretrained)", _stm(encoder="pretrained")),
        },
    ),
    "stm-turns": Table(
        "rankings",
        _STM,
        long_contexts=9,
        rows={
            "last_4": Row("last 4", _stm(max_turns=4)),
            "linked_4": Row("last 2, and 2 linked", _stm(max_turns=4, linked_turns=2), "last_4"),
            "last_9": Row("last 9", _stm(max_turns=9)),
            "linked_9": Row("last 5, and 4 linked", _stm(max_turns=9, linked_turns=4), "last_9"),
        },
    ),
}
