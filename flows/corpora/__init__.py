"""The kinds of corpus, by their `kind` in params.yaml, and the checks of a plug-in's kind."""

from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from dialogcore.plugins import CORPORA
from turnpath.flows.corpora.description import (
    Corpus,
    Shards,
    WithCandidates,
    WithFeatures,
    WithMinedExamples,
)

if TYPE_CHECKING:
    import pyarrow as pa

CORPORA.add_own(
    avsd="turnpath.flows.corpora.avsd:Avsd",
    dialogues="turnpath.flows.corpora.dialogues:Dialogues",
    noesis="turnpath.flows.corpora.noesis:Noesis",
)
_BASES = {"pdc": (WithFeatures,), "stm": (WithMinedExamples, WithCandidates)}
"""A kind that feeds a model has one of these base classes."""
_NEEDS_TURNS = "each dialogue needs turns in this split, numbered from 1."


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


def read_split(corpus: Corpus, kind: str, split: str, counts: Counter[str]) -> Shards:
    """Yield a split's shards. Those of a plug-in are checked."""
    shards, last_id = corpus.read(split, counts), ""
    if kind in CORPORA.own:
        yield from shards
        return
    names = ["dialogues", "turns", *["candidates", "options"] * isinstance(corpus, WithCandidates)]
    for shard in shards or ():
        try:
            tables = _checked(shard, names, split, last_id)
        except ValueError as error:
            raise CORPORA.refusal(kind, f"gave a wrong shard of {split}: {error}") from None
        last_id = tables["dialogues"]["dialogue_id"][-1].as_py()
        yield tables
    if not last_id:
        raise CORPORA.refusal(kind, f"gave no dialogues for {split}.")


def _checked(shard: object, names: list[str], split: str, last_id: str) -> dict[str, "pa.Table"]:
    """Give a plug-in's shard, sorted and in the schemas. A ValueError says what is wrong."""
    from dialogcore.storage.tables import validated

    if not isinstance(shard, dict) or not {"dialogues", "turns"} <= shard.keys() <= {*names}:
        raise ValueError(f"a shard must be a dict of the Arrow tables {', '.join(names)}.")
    tables = {name: validated(name, rows) for name, rows in shard.items()}
    ids, keys = tables["dialogues"]["dialogue_id"].to_pylist(), []
    rows = tables["turns"].select(["split", "dialogue_id", "turn", "asked_after"]).to_pylist()
    for key, run in groupby(rows, itemgetter("split", "dialogue_id")):
        numbers, after = zip(*map(itemgetter("turn", "asked_after"), run), strict=True)
        if numbers != tuple(range(1, len(numbers) + 1)):
            raise ValueError(_NEEDS_TURNS)
        last = after.count(None)
        if not last or after[last:] != (last,) * (len(after) - last):
            raise ValueError(
                "side questions must end their dialogue, with the number of its last message as "
                "`asked_after`."
            )
        keys.append(key)
    if not ids or keys != [(split, name) for name in ids]:
        raise ValueError(_NEEDS_TURNS)
    if ids[0] <= last_id:
        raise ValueError(f"dialogue '{ids[0]}' stands twice, or out of the ids' order.")
    return tables
