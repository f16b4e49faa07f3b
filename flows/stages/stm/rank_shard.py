"""A worker's side of ranking. It is sent only paths, and loads the model itself."""

from pathlib import Path

from dialogcore.readers.noesis import read_pool
from stm.data.examples import read_shard
from stm.inference.pool_ranking import PoolIndex, rank_in_pool
from stm.inference.ranking import Ranked, map_texts, rank_tables
from stm.model.folder import load_models
from turnpath.flows.workspace import layout

TEXTS = "candidates.arrow"


def rank_shard(
    model: Path, tables: Path, pool: tuple[Path, int] | None, work: Path, name: str
) -> Ranked:
    """Rank a shard by the `TEXTS` in `work`, or by a pool's file and the size of its shortlists."""
    members = load_models(model)
    is_linked = any(member.network.config.linked_turns for member in members)
    shard = read_shard(tables, name, layout.CONVERSATIONS if is_linked else None)
    if not pool:
        return rank_tables(members, map_texts(work / TEXTS), shard)
    candidates = read_pool(pool[0])
    index = PoolIndex(members, list(candidates.values()), work)
    return rank_in_pool(members, index, list(candidates), pool[1], shard)
