"""The built-in comparison tables."""

from typing import Any

from turnpath.flows.experiments.description import CORPUS, Row, Table

# PDC as its paper has it: paths and graphs, the decoder, and the choice of an answer.
_STRUCTURE: dict[str, Any] = {
    "corpora.reranker": [],
    "graph.semantics": "compositional",
    "graph.encoder": None,
    "pdc.model.decoder": "mtn",
    "pdc.model.history": "all",
    "pdc.model.edges": "two_way",
    "pdc.model.graph_propagation": True,
    "pdc.model.path_propagation": True,
    "pdc.model.paths": "learned",
    "pdc.search.path_beam_size": 1,
    "pdc.search.wrong_paths": False,
}
_PDC = _STRUCTURE | {
    "pdc.model.copy_history": False,
    "pdc.model.turn_vectors": "with_positions",
    "pdc.training.generate_with_dropout": True,
    "pdc.training.ema_decay": 0,
    "pdc.training.frozen_layers": 0,
    "pdc.training.freeze_embeddings": False,
}
_STM = {
    "stm.model.name": "stm",
    "stm.model.encoder": "gru",
    "stm.model.max_turns": 9,
    "stm.model.linked_turns": 0,
    "stm.model.language_model": None,
}
_HYBRID = _STM | {
    "stm.model.name": "hybrid",
    "stm.model.encoder": "pretrained",
    "stm.model.shared_encoder": True,
    "stm.model.max_turns": 30,
    "stm.model.dropout": 0.1,
    "stm.training.examples_per_batch": 96,
    "stm.training.negatives": 64,
}
_NO_GRAPH = {"pdc.model.graph_propagation": False}
_NO_PATH = {"pdc.model.path_propagation": False}
_TEMPORAL = {"pdc.model.edges": "temporal", **_NO_PATH}
_GLOBAL, _FULL = ({"graph.semantics": semantics} for semantics in ("global", "full"))
_RANDOM = Row("random", {"pdc.model.paths": "random"})
_LATEST_LINK = Row("the latest turn that the question links to", {"pdc.model.paths": "latest_link"})
# The STM paper trains DAM on one wrong response for each right one.
_ONE_TO_ONE = {"stm.training.negatives": 1}


def _last(turns: int) -> Row:
    return Row(f"last {turns}", {"pdc.model.paths": "last", "pdc.model.last_turns": turns})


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
            "random": _RANDOM,
            "latest_link": _LATEST_LINK,
            **{f"last_{turns}": _last(turns) for turns in range(10, 0, -1)},
        },
    ),
    "pdc-paths": Table(
        "answers_by_history",
        _STRUCTURE | {"pdc.model.captions": "none"},
        against="pdc",
        rows={
            "pdc": Row("PDC, learned paths"),
            "wrong_paths": Row("the same model, wrong paths", {"pdc.search.wrong_paths": True}),
            "mtn": Row("the decoder alone", _NO_GRAPH | _NO_PATH),
            "random": _RANDOM,
            "last_2": _last(2),
            "latest_link": _LATEST_LINK,
            "relevance": Row(
                "the 2 most relevant turns",
                {"pdc.model.paths": "relevance", "pdc.model.last_turns": 2},
            ),
            "path_only": Row(
                "learned, and no other turn is read", {"pdc.model.history": "path"} | _NO_GRAPH
            ),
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
            "reranked": Row("reranked by STM", {"corpora.reranker": [CORPUS]}),
            "contextual": Row(
                "contextual sub-nodes", {"graph.encoder": "sentence-transformers/all-MiniLM-L6-v2"}
            ),
            "copy_history": Row(
                "copying from history",
                {"pdc.model.copy_words": True, "pdc.model.copy_history": True},
            ),
            "no_positions": Row(
                "turn vectors without positions", {"pdc.model.turn_vectors": "words"}
            ),
            "no_dropout": Row(
                "training paths without dropout", {"pdc.training.generate_with_dropout": False}
            ),
            "averaged": Row("averaged weights", {"pdc.training.ema_decay": 0.99}),
            "pretrained": Row("pretrained decoder", {"pdc.model.decoder": "pretrained"}),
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
    "stm-extras": Table(
        "rankings",
        _HYBRID,
        against="hybrid",
        rows={
            "hybrid": Row("hybrid"),
            "frozen": Row("frozen encoder", {"stm.training.encoder_learning_rate": 0}),
            "last_9": Row("last 9 turns", _stm(max_turns=9)),
            "few_negatives": Row("7 negatives", {"stm.training.negatives": 7}),
            "rescored": Row(
                "rescored by a language model",
                _stm(language_model="HuggingFaceTB/SmolLM2-135M-Instruct"),
            ),
            "stm_pretrained": Row(
                "STM(pretrained)",
                _stm(name="stm", max_turns=9, dropout=0.2)
                | {"stm.training.examples_per_batch": 32, "stm.training.negatives": 7},
            ),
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
