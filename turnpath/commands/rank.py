"""`turnpath rank` and `turnpath ensemble`."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from dialogcore.errors import TurnpathError
from dialogcore.readers.noesis import read_examples, to_shards
from dialogcore.readers.pool import read_pool
from dialogcore.runtime.progress import with_progress
from dialogcore.storage.tables import list_shards, read_table, write_split
from stm.data.candidates import candidate_texts
from stm.data.examples import read_shard
from stm.inference.pool_ranking import SHORTLIST, rank_in_pool
from stm.inference.ranking import rank_tables, write_submission
from stm.inference.retrieval import PoolIndex
from stm.model.folder import load_models, save_models
from turnpath.api.given import SPLIT
from turnpath.api.ranking import graph_settings, with_edges
from turnpath.commands.out_path import check_out_file


def rank_file(
    folder: Path,
    file: Path,
    out: Path,
    text_ids: bool = True,
    pool: Path | None = None,
    shortlist: int | None = None,
) -> Counter[str]:
    """Rank the examples of a NOESIS file, write the submission, and give the counts.

    With a `pool`, each example's candidates are a shortlist that is retrieved from that file.
    """
    check_out_file(out, file, folder, pool)
    if shortlist and not pool:
        raise TurnpathError("--shortlist is drawn from a pool of candidates. Add --pool FILE.")
    members, candidates = load_models(folder), pool and read_pool(pool)
    # Through tables, as in training. A fault late in the file then shows before any ranking.
    with TemporaryDirectory() as scratch:
        tables = Path(scratch)
        write_split(to_shards(read_examples(file, pooled=bool(pool)), SPLIT), SPLIT, tables)
        names = list_shards(tables, "turns")
        if candidates:
            index = PoolIndex(members, list(candidates.values()), user_cache_path("turnpath"))
            rank = partial(rank_in_pool, members, index, list(candidates), shortlist or SHORTLIST)
        else:
            rank = partial(rank_tables, members, candidate_texts(read_table(tables, "candidates")))
        ranked = (rank(with_edges(members, read_shard(tables, name))) for name in names)
        return write_submission(out, with_progress(ranked, len(names), "ranking"), text_ids)


def join_models(folders: Sequence[Path], out: Path) -> int:
    if out.exists():
        raise TurnpathError(f"--out {out}: already exists. Name a new folder.")
    members = [model for folder in folders for model in load_models(folder)]
    if len(graph_settings(members)) > 1:
        raise TurnpathError(
            "These models choose their turns by graphs of different settings, and an ensemble "
            "builds one graph. Join models that were trained with the same `graph` params."
        )
    save_models(members, out)
    return len(members)
