"""The rules that hold between the sections of params.yaml."""

from collections.abc import Iterator

from dialogcore.errors import suggest
from pdc.video.settings import STREAMS
from turnpath.flows.corpora.description import WithFeatures
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

_CONVERSATIONS = layout.CONVERSATIONS.name
_NEEDS = {"graphs": "turns", "pdc": "graphs", "stm": "turns", "reranker": "pdc"}
"""For each list in `corpora`, the one that must hold its corpora too."""


def conflicts(params: Params) -> Iterator[tuple[str, str]]:
    """Give the dotted key and the cause of each fault. Only the first is sure to make sense."""
    yield from _conflicts_in_lists(params)
    lists = params.corpora
    for key, (registry, name) in params.registered_names().items():
        if name not in registry:
            yield key, registry.unknown(name)
    for name, corpus in params.sections.items():
        if name in lists.turns and not corpus.files:
            yield f"{name}.files", f"{name} is in corpora.turns, but has no files. Name them."
        if corpus.tests and not any(name in getattr(lists, model) for model in corpus.feeds):
            yield (
                f"{name}.tests",
                f"{name} has tests, but is not in corpora.{corpus.feeds[0]}. Add it there.",
            )
    for name in params.with_videos():
        for key in params.corpus(name, WithFeatures).features:
            if key.lower().removesuffix("_testset") in STREAMS:
                cause = f"is also a stream that is made from {name}.videos. Rename or remove it."
                yield f"{name}.features.{key}", cause
    if params.stm.model.linked_turns and _CONVERSATIONS not in lists.graphs:
        yield "stm.model.linked_turns", "is set, so corpora.graphs needs conversations."
    if params.stm.model.linked_turns and len(lists.stm) > 1:
        yield "stm.model.linked_turns", "works with one corpus in corpora.stm. Set it to 0."
    if _CONVERSATIONS in lists.graphs and not set(params.feeding("stm")[:1]) & set(lists.stm):
        yield "corpora.graphs", "has conversations, so stm needs the corpus of models/stm."
    for key, folder in params.start_models().items():
        if folder.resolve().is_relative_to(layout.MODELS.resolve()):
            yield key, "is in models/, which training overwrites. Copy the model elsewhere first."


def _conflicts_in_lists(params: Params) -> Iterator[tuple[str, str]]:
    allowed = {
        "turns": list(params.sections),
        "graphs": [*params.sections, _CONVERSATIONS],
        "pdc": params.feeding("pdc"),
        "stm": params.feeding("stm"),
        "reranker": params.feeding("pdc")[:1],
    }
    for key, names in params.corpora:
        for name in names:
            if name not in allowed[key]:
                yield f"corpora.{key}", f"can't hold '{name}'. {suggest(name, allowed[key])}"
            needed = _NEEDS.get(key)
            if needed and name not in (_CONVERSATIONS, *getattr(params.corpora, needed)):
                yield "corpora", f"has {name} in {key}, so {needed} needs it too."
