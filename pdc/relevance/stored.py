"""Dialogues in a tables folder: reading them for ranking, and writing a live one's tables."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dialogcore.errors import TurnpathError, first_few
from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import (
    list_shards,
    read_settings,
    read_shards,
    shard_name,
    shard_path,
    write_shard,
    write_split,
)
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.graph.declarations import STEPS, UP_TO_EDGES
from pdc.graph.parsing import parser_record
from pdc.graph.settings import GraphSettings
from pdc.graph.side_questions import IS_SIDE
from pdc.graph.steps import build_shard
from pdc.relevance.encoder import Embeddings
from pdc.relevance.live import SPLIT, LiveDialogue
from pdc.relevance.messages import read_exchanges
from pdc.relevance.table import rank_turns

EMBEDDINGS = "embeddings.npz"
"""Beside the tables of a dialogue that has a sentence encoder, so that `load` needn't run it."""


def read_parsed(folder: Path, shard: str) -> dict[str, pl.DataFrame]:
    """Give a shard of the tables that the ranking reads, without its side questions."""
    if missing := [
        n for n in STEPS["relevance"].reads if not shard_path(folder, n, shard).exists()
    ]:
        raise TurnpathError(
            f"{folder}: lacks {first_few(missing)} for {shard}. Build all of its graph tables with "
            "`dvc repro` or `turnpath graphs`."
        )
    tables = {n: pl.DataFrame(read_shards(folder, n, [shard])) for n in STEPS["relevance"].reads}
    side = tables["turns"].filter(IS_SIDE).select(*DIALOGUE_KEY, "turn")
    return {
        name: rows.join(side, on=side.columns, how="anti", maintain_order="left")
        for name, rows in tables.items()
    }


def stored_settings(folder: Path, shard: str) -> GraphSettings:
    record: dict[str, Any] = {}
    for table in ("subnodes", "links", "paths", "relevance"):
        if (path := shard_path(folder, table, shard)).exists():
            record |= read_settings(path)
    return GraphSettings.from_stored(record)


def stored_dialogues(folder: Path) -> pl.DataFrame:
    """Give the key and the `shard` of each dialogue of a folder."""
    return pl.concat(
        pl.DataFrame(read_shards(folder, "dialogues", [shard])).select(
            *DIALOGUE_KEY, shard=pl.lit(shard)
        )
        for shard in list_shards(folder, "dialogues")
    )


def load_dialogue(folder: Path, dialogue_id: str | None, split: str | None) -> LiveDialogue:
    split, dialogue_id, shard = _find(folder, dialogue_id, split)
    heads = pl.DataFrame(read_shards(folder, "dialogues", [shard]))
    head = heads.filter(dialogue_id=dialogue_id).row(0, named=True)
    tables = {n: t.filter(dialogue_id=dialogue_id) for n, t in read_parsed(folder, shard).items()}
    turns = [
        Turn(
            row.pop("question"),
            row.pop("answer"),
            row.pop("speaker"),
            {name: value for name, value in row.items() if value is not None},
        )
        for row in tables["turns"].drop(*DIALOGUE_KEY, "turn").iter_rows(named=True)
    ]
    dialogue = LiveDialogue(stored_settings(folder, shard))
    transcript = Transcript(dialogue_id, turns, head["caption"], head["summary"], head["group"])
    dialogue.restore(transcript, read_exchanges(**tables), tables["tokens"])
    if dialogue.embeddings and (folder / EMBEDDINGS).exists():
        with np.load(folder / EMBEDDINGS) as stored:
            dialogue.embeddings.vectors.update(zip(stored["keys"], stored["vectors"], strict=True))
    return dialogue


def _find(folder: Path, dialogue_id: str | None, split: str | None) -> tuple[str, str, str]:
    stored = stored_dialogues(folder)
    given = {"dialogue_id": dialogue_id, "split": split}
    wanted = {name: str(value) for name, value in given.items() if value is not None}
    found = stored.filter(**wanted) if wanted else stored
    if len(found) == 1:
        return found.row(0)
    listed = (found if len(found) else stored).select(DIALOGUE_KEY).rows()
    known = first_few([f"{name!r} of split {part!r}" for part, name in listed])
    cause = f"has {len(found):,} dialogues" + (f" with {wanted}" if wanted else "")
    raise TurnpathError(f"{folder}: {cause}. Name one by `dialogue_id` and `split`: {known}.")


def write_dialogue(dialogue: LiveDialogue, folder: Path) -> None:
    """Write every graph table of the dialogue, and its `EMBEDDINGS`, from the parse that it has."""
    settings, shard = dialogue.settings, shard_name(SPLIT, 0)
    write_split(to_shards([dialogue.transcript], SPLIT), SPLIT, folder)
    tokens = dialogue.tokens.with_columns(dialogue_id=pl.lit(dialogue.transcript.id)).to_arrow()
    write_shard(folder, "tokens", shard, tokens, parser_record(settings))
    for step in UP_TO_EDGES[1:]:
        build_shard(step, shard, folder, folder, settings)
    # A fresh one keeps only what the turns still need, so that nothing of a removed turn is saved.
    kept = dialogue.embeddings and Embeddings(dialogue.embeddings.name, dialogue.embeddings.vectors)
    ranked = rank_turns(**read_parsed(folder, shard), settings=settings, embeddings=kept)
    record = read_settings(shard_path(folder, "subnodes", shard)) | ranked.settings
    write_shard(folder, "relevance", shard, ranked.tables["relevance"], record)
    build_shard("paths", shard, folder, folder, settings)
    vectors = kept.vectors if kept else {}
    np.savez(folder / EMBEDDINGS, keys=np.array(list(vectors), str), vectors=list(vectors.values()))
    if dialogue.embeddings:
        dialogue.embeddings.vectors = vectors
