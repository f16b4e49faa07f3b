"""The kinds of corpus, by their `kind` in params.yaml, and the checks of a plug-in's kind."""

from collections import Counter
from itertools import groupby
from typing import Any

from dialogcore.plugins import CORPORA
from turnpath.flows.corpora.description import (
    Corpus,
    Shards,
    WithCandidates,
    WithFeatures,
    WithMinedExamples,
)

CORPORA.add_own(
    avsd="turnpath.flows.corpora.avsd:Avsd",
    dialogues="turnpath.flows.corpora.dialogues:Dialogues",
    noesis="turnpath.flows.corpora.noesis:Noesis",
)
_BASES = {"pdc": (WithFeatures,), "stm": (WithMinedExamples, WithCandidates)}
"""A kind that feeds a model has one of these base classes."""


def corpus_kind(kind: str) -> type[Corpus]:
    found = CORPORA.subclass(kind, Corpus, "read")
    feeds = getattr(found, "feeds", ())
    if not feeds or not all(issubclass(found, _BASES.get(model, ())) for model in feeds):
        raise CORPORA.refusal(
            kind,
            'must list in `feeds` "pdc", which needs the base WithFeatures, or "stm", which needs '
            "WithMinedExamples or WithCandidates, or both.",
        )
    return found


def _side_questions_come_last(turns: list[dict[str, Any]]) -> bool:
    for _, run in groupby(turns, lambda row: row["dialogue_id"]):
        after = [row["asked_after"] for row in run]
        last = after.count(None)
        if not last or after[last:] != [last] * (len(after) - last):
            return False
    return True


def read_split(corpus: Corpus, kind: str, split: str, counts: Counter[str]) -> Shards:
    """Yield a split's shards. Those of a plug-in are checked."""
    shards, last_id = corpus.read(split, counts), ""
    if kind in CORPORA.own:
        yield from shards
        return
    from dialogcore.storage.tables import validated

    names = ["dialogues", "turns", *["candidates", "options"] * isinstance(corpus, WithCandidates)]
    for shard in shards or ():
        try:
            if not isinstance(shard, dict) or not {"dialogues", "turns"} <= shard.keys() <= {
                *names
            }:
                raise ValueError(f"a shard must be a dict of the Arrow tables {', '.join(names)}.")
            tables = {name: validated(name, rows) for name, rows in shard.items()}
            ids = tables["dialogues"]["dialogue_id"].to_pylist()
            turns = tables["turns"].select(["split", "dialogue_id", "turn"]).to_pylist()
            runs = [list(run) for _, run in groupby(turns, lambda row: row["dialogue_id"])]
            numbered = [
                [{"split": split, "dialogue_id": name, "turn": n + 1} for n in range(len(run))]
                for name, run in zip(ids, runs, strict=False)
            ]
            if not ids or len(ids) != len(runs) or runs != numbered:
                raise ValueError("each dialogue needs turns in this split, numbered from 1.")
            if not _side_questions_come_last(tables["turns"].to_pylist()):
                raise ValueError(
                    "side questions must end their dialogue, with the number of its last message "
                    "as `asked_after`."
                )
            if ids[0] <= last_id:
                raise ValueError(f"dialogue '{ids[0]}' stands twice, or out of the ids' order.")
        except ValueError as error:
            raise CORPORA.refusal(kind, f"gave a wrong shard of {split}: {error}") from None
        last_id = ids[-1]
        yield tables
    if not last_id:
        raise CORPORA.refusal(kind, f"gave no dialogues for {split}.")
