"""The built-in comparison tables."""

from functools import partial
from typing import Any

from turnpath.flows.experiments.description import CORPUS, Row, Table


def _keys(section: str, **values: Any) -> dict[str, Any]:
    return {f"{section}.{key}": value for key, value in values.items()}


_pdc, _pdc_training = partial(_keys, "pdc.model"), partial(_keys, "pdc.training")
_stm, _stm_training = partial(_keys, "stm.model"), partial(_keys, "stm.training")

# PDC as its paper has it: paths and graphs, the decoder, and the choice of an answer.
_STRUCTURE = {
    **_keys("graph", semantics="compositional", encoder=None, edge_rule="similar"),
    **_pdc(edges="two_way", graph_propagation=True, path_propagation=True, paths="learned"),
    **_pdc(decoder="mtn", history="all"),
    **_keys("pdc.search", path_beam_size=1, wrong_paths=False, paths=None),
    "corpora.reranker": [],
}
_PDC = _STRUCTURE | {
    "graph.coverage": "count",
    **_pdc(copy_history=False, turn_vectors="with_positions", retrieval=False),
    **_pdc_training(generate_with_dropout=True, ema_decay=0),
    **_pdc_training(frozen_layers=0, freeze_embeddings=False),
}
_STM = _stm(name="stm", encoder="gru", max_turns=9, linked_turns=0, language_model=None)
_HYBRID = _STM | {
    **_stm(name="hybrid", encoder="pretrained", shared_encoder=True, max_turns=30, dropout=0.1),
    **_stm_training(examples_per_batch=96, negatives=64),
}
_NO_GRAPH = _pdc(graph_propagation=False)
_NO_PATH = _pdc(path_propagation=False)
_TEMPORAL = {"pdc.model.edges": "temporal", **_NO_PATH}
_GLOBAL, _FULL = ({"graph.semantics": semantics} for semantics in ("global", "full"))
_RANDOM = Row("random", _pdc(paths="random"))
_LATEST_LINK = Row("the latest turn that the question links to", _pdc(paths="latest_link"))
# The STM paper trains DAM on one wrong response for each right one.
_ONE_TO_ONE = _stm_training(negatives=1)


def _last(turns: int) -> Row:
    return Row(f"last {turns}", _pdc(paths="last", last_turns=turns))


def _along(title: str, rule: str) -> Row:
    return Row(title, {"pdc.search.paths": rule})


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
                _pdc_training(decoder_path="ground_truth"),
                oracle=True,
            ),
            "random": _RANDOM,
            "latest_link": _LATEST_LINK,
            **{f"last_{turns}": _last(turns) for turns in range(10, 0, -1)},
        },
    ),
    "pdc-paths": Table(
        "answers_by_history",
        _STRUCTURE | _pdc(captions="none"),
        against="pdc",
        rows={
            "pdc": Row("PDC, learned paths"),
            "wrong_paths": Row("the same model, wrong paths", {"pdc.search.wrong_paths": True}),
            "mtn": Row("the decoder alone", _NO_GRAPH | _NO_PATH),
            "random": _RANDOM,
            "last_2": _last(2),
            "latest_link": _LATEST_LINK,
            "relevance": Row("the 2 most relevant turns", _pdc(paths="relevance", last_turns=2)),
            "path_only": Row(
                "learned, and no other turn is read", _pdc(history="path") | _NO_GRAPH
            ),
        },
    ),
    "pdc-long": Table(
        "evidence",
        _STRUCTURE
        | _NO_GRAPH
        | _NO_PATH
        | _pdc(decoder="pretrained", retrieval=True, max_prompt_tokens=192, last_turns=2)
        | {"graph.coverage": "weighted", "pdc.training.decoder_path": "ground_truth"},
        against="last",
        also_against=("bm25", "selected"),
        rows={
            "last": _along("the latest 2 turns", "last"),
            "bm25": _along("bm25s's best 2 turns", "bm25"),
            "paper": Row(
                "the paper's paths",
                _pdc(retrieval=False, path_propagation=True, history="path")
                | {"graph.coverage": "count"},
            ),
            "selected": _along("Conversation.path", "selected"),
            "learned": Row("learned paths"),
            "wrong_paths": Row("wrong paths", {"pdc.search.wrong_paths": True}),
            "evidence": _along("ORACLE, the labelled evidence", "evidence"),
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
            "copy_history": Row("copying from history", _pdc(copy_words=True, copy_history=True)),
            "no_positions": Row("turn vectors without positions", _pdc(turn_vectors="words")),
            "no_dropout": Row(
                "training paths without dropout", _pdc_training(generate_with_dropout=False)
            ),
            "averaged": Row("averaged weights", _pdc_training(ema_decay=0.99)),
            "pretrained": Row("pretrained decoder", _pdc(decoder="pretrained")),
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
            "frozen": Row("frozen encoder", _stm_training(encoder_learning_rate=0)),
            "last_9": Row("last 9 turns", _stm(max_turns=9)),
            "few_negatives": Row("7 negatives", _stm_training(negatives=7)),
            "rescored": Row(
                "rescored by a language model",
                _stm(language_model="HuggingFaceTB/SmolLM2-135M-Instruct"),
            ),
            "stm_pretrained": Row(
                "STM(pretrained)",
                _stm(name="stm", max_turns=9, dropout=0.2)
                | _stm_training(examples_per_batch=32, negatives=7),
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
