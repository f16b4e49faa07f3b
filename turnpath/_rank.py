"""`turnpath rank` and `turnpath ensemble`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from dialogcore.errors import TurnpathError
from dialogcore.noesis import read_examples, to_shards
from dialogcore.progress import with_progress
from dialogcore.tables import list_shards, write_split
from stm.model_folder import load_models, save_models
from stm.ranking import Ranking, rank_shard, write_submission

_SPLIT = "given"


def rank_file(folder: Path, file: Path, out: Path) -> Counter[str]:
    if out.is_dir() or out.resolve() == file.resolve():
        raise TurnpathError(f"--out {out}: is a folder or the input itself. Name a new file.")
    members = load_models(folder)
    counts: Counter[str] = Counter()

    def rankings(tables: Path) -> Iterator[Ranking]:
        shards = list_shards(tables, "turns")
        for shard in with_progress(shards, len(shards), "ranking"):
            ranked, shard_counts = rank_shard(members, tables, shard)
            counts.update(shard_counts)
            yield from ranked

    # Through tables, as in training. A fault late in the file then shows before any ranking.
    with TemporaryDirectory() as scratch:
        write_split(to_shards(read_examples(file), _SPLIT), _SPLIT, Path(scratch))
        write_submission(out, rankings(Path(scratch)))
    return counts


def join_models(folders: Sequence[Path], out: Path) -> int:
    if out.exists():
        raise TurnpathError(f"--out {out}: already exists. Name a new folder.")
    members = [model for folder in folders for model in load_models(folder)]
    save_models(members, out)
    return len(members)
