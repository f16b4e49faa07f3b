"""`turnpath report`: a workspace's scores, and where its tables and models are."""

import json
from collections.abc import Iterator
from pathlib import Path

from pdc.evaluation.display import describe_scores
from stm.evaluation.submissions import describe_with_baselines
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params
from turnpath.flows.workspace.params_file import load_params

_DESCRIBE = {"pdc": describe_scores, "stm": describe_with_baselines}
_RESULTS = {"pdc": "Answers", "stm": "Rankings"}


def summarise() -> str:
    params = load_params()
    lines = list(_scores(params))
    lines += [f"{name}: {path.absolute()}" for name, path in _places(params) if path.exists()]
    return "\n".join(lines) or "Nothing is built yet. Run `dvc repro`."


def _models(params: Params) -> list[layout.ModelPaths]:
    return [
        params.paths(name, model)
        for name, corpus in params.sections.items()
        for model in corpus.feeds
        if name in getattr(params.corpora, model)
    ]


def _scores(params: Params) -> Iterator[str]:
    for paths in _models(params):
        model = f", {paths.kind.upper()}" if paths.shares_corpus else ""
        for split in params.scored_splits(paths):
            if paths.scores(split).exists():
                scores = json.loads(paths.scores(split).read_bytes())
                yield f"{paths.corpus} {split}{model}: {_DESCRIBE[paths.kind](scores)}"


def _places(params: Params) -> Iterator[tuple[str, Path]]:
    yield from (("Tables", layout.TABLES / corpus) for corpus in params.corpora.turns)
    yield from ((f"{paths.kind.upper()} model", paths.model) for paths in _models(params))
    yield from ((_RESULTS[paths.kind], paths.result("").parent) for paths in _models(params))
    yield "Metrics", layout.METRICS
