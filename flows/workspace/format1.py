"""What keeps a workspace of format 1 running with the dvc.yaml that it came with."""

from dataclasses import asdict
from typing import Any

from dialogcore.storage.files import write_json
from turnpath.flows.corpora.description import WithCandidates, WithFeatures
from turnpath.flows.stages import STAGES
from turnpath.flows.workspace.params import Params

CORPORA = {"avsd", "noesis"}

# Its commands left out the corpus where only one was possible.
_CALLS = {
    "read-avsd": ("read", "avsd"),
    "read-features": ("read-features", "avsd"),
    "read-noesis": ("read", "noesis"),
    **{
        name: (name, "avsd")
        for name in ("answer", "score-answers", "oracle-paths", "answer-oracle")
    },
    **{name: (name, "noesis") for name in ("check-answers", "rank", "score-ranking")},
}
_GRAPH_KEYS = {
    *("spacy_model", "resolver", "vectors", "threshold", "max_ties", "semantics"),
    *("global_threshold", "encoder", "encoder_threshold"),
}


def translate_call(stage: str, argument: str) -> tuple[str, str, str]:
    """Give the stage, corpus and item that one of its `turnpath stage` commands stands for."""
    return (*_CALLS[stage], argument) if stage in _CALLS else (stage, argument, "")


def write_feature_keys(params: Params) -> None:
    """Its stages depend on this folder, which must exist even without features."""
    keys = sorted(params.corpus("avsd", WithFeatures).features)
    write_json(params.paths("avsd", "pdc").features / "_keys.json", keys)


def untracked_settings(stage: str, params: Params) -> dict[str, Any]:
    """Give a stage's newer keys, which its dvc.yaml doesn't track, so that a fingerprint can."""
    if stage == "rank":
        return {"text_ids": params.corpus("noesis", WithCandidates).text_ids}
    newer = {key: value for key, value in asdict(params.graph).items() if key not in _GRAPH_KEYS}
    return newer if STAGES[stage].builds_graphs else {}
