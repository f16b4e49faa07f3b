"""`turnpath report`: a workspace's scores, and where its tables and models are."""

import json

from flows import layout
from flows.params import load_params
from pdc.scoring.display import describe_scores


def summarise() -> str:
    params = load_params()
    lines = [
        f"{split}: {describe_scores(json.loads(path.read_bytes()))}"
        for split in params.avsd.references
        if (path := layout.scores_path(split)).exists()
    ]
    places = {
        "Tables": layout.TABLES / "avsd",
        "Model": layout.PDC_MODEL,
        "Answers": layout.RESULTS / "avsd",
        "Metrics": layout.METRICS,
    }
    lines += [f"{name}: {path.absolute()}" for name, path in places.items() if path.exists()]
    return "\n".join(lines) or "Nothing is built yet. Run `dvc repro`."
