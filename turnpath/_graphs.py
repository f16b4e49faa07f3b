"""`turnpath graphs`: every table for some dialogue files, with no workspace and no server."""

import multiprocessing
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from dialogcore.avsd import read_dialogues, to_shards
from dialogcore.errors import TurnpathError
from dialogcore.files import publish_folder, scratch_folder
from dialogcore.progress import with_progress
from dialogcore.schemas import GRAPH_TABLES
from dialogcore.tables import list_shards, read_settings, write_split
from dialogcore.workers import exit_with_parent, single_threaded_children, worker_count
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import STEPS, build_shard


def build_graphs(
    files: Sequence[Path], out: Path, settings: GraphSettings, workers: int | None
) -> Counter[str]:
    splits: dict[str, Path] = {}
    for file in files:
        if file.stem in splits:
            raise TurnpathError(
                f"{splits[file.stem]} and {file} would both be the split '{file.stem}'. Rename one."
            )
        splits[file.stem] = file
    _refuse_to_replace_other_files(out)
    with scratch_folder(out) as draft:
        counts: Counter[str] = Counter()
        for split, file in splits.items():
            counts.update(write_split(to_shards(read_dialogues(file), split), split, draft))
        shards = list_shards(draft, "turns")
        spawn = multiprocessing.get_context("spawn")
        with (
            single_threaded_children(),
            ProcessPoolExecutor(
                worker_count(len(shards), workers), spawn, exit_with_parent
            ) as pool,
        ):
            built = pool.map(partial(_build_all_steps, folder=draft, settings=settings), shards)
            for shard_counts in with_progress(built, len(shards), "graphs"):
                counts.update(shard_counts)
        for table in GRAPH_TABLES:
            publish_folder(draft / table, out / table)
    return counts


def _build_all_steps(shard: str, folder: Path, settings: GraphSettings) -> Counter[str]:
    counts: Counter[str] = Counter()
    for step in STEPS:
        step_counts = build_shard(step, shard, folder, folder, settings)
        counts.update({name: n for name, n in step_counts.items() if not name.endswith("_in")})
    return counts


def _refuse_to_replace_other_files(out: Path) -> None:
    for folder in (out / table for table in GRAPH_TABLES):
        for path in folder.iterdir() if folder.exists() else ():
            try:
                read_settings(path)
            except (TurnpathError, OSError):
                raise TurnpathError(
                    f"{path}: is no table that this Turnpath can have written, and --out would "
                    f"replace {folder}. Move it, or choose another folder."
                ) from None
