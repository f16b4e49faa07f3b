"""`turnpath report`: a workspace's scores, and where its tables and models are."""

import json

from pdc.evaluation.display import describe_scores
from stm.evaluation.metrics import describe_ranking
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def summarise() -> str:
    params = load_params()
    scored = (
        ("avsd", params.avsd.references, describe_scores),
        ("noesis", params.noesis.answers, describe_ranking),
    )
    lines = [
        f"{corpus} {split}: {describe(json.loads(path.read_bytes()))}"
        for corpus, splits, describe in scored
        for split in splits
        if (path := layout.scores_path(corpus, split)).exists()
    ]
    places = [
        *(("Tables", layout.TABLES / corpus) for corpus in params.corpora.turns),
        ("PDC model", layout.PDC_MODEL),
        ("STM model", layout.STM_MODEL),
        ("Answers", layout.RESULTS / "avsd"),
        ("Rankings", layout.RESULTS / "noesis"),
        ("Metrics", layout.METRICS),
    ]
    lines += [f"{name}: {path.absolute()}" for name, path in places if path.exists()]
    return "\n".join(lines) or "Nothing is built yet. Run `dvc repro`."
