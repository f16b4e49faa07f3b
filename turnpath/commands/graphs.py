"""`turnpath graphs`: every table for some dialogue files, with no workspace and no server."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import read_dialogue_file, stop_words_of
from dialogcore.readers.options import ReadOptions
from dialogcore.runtime.progress import with_progress
from dialogcore.runtime.workers import worker_count, worker_pool
from dialogcore.storage.dataset_card import CARD, is_own_card, write_card
from dialogcore.storage.files import publish_folder, remove_drafts, scratch_folder
from dialogcore.storage.schemas import CANDIDATE_TABLES, GRAPH_TABLES
from dialogcore.storage.tables import list_shards, read_settings, shard_split, write_split
from dialogcore.transcripts import to_shards
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import STEPS, build_shard


def write_graphs(
    files: Sequence[Path],
    out: Path,
    settings: GraphSettings,
    workers: int | None,
    reading: ReadOptions,
) -> Counter[str]:
    splits: dict[str, Path] = {}
    for file in files:
        if file.stem in splits:
            raise TurnpathError(
                f"{splits[file.stem]} and {file} would both be the split '{file.stem}'. Rename one."
            )
        splits[file.stem] = file
    _refuse_to_replace_other_files(out, files)
    with _alone_in(out), scratch_folder(out) as draft:
        counts: Counter[str] = Counter()
        for split, file in splits.items():
            counts.update(
                write_split(
                    to_shards(read_dialogue_file(file, counts, reading), split), split, draft
                )
            )
        shards = list_shards(draft, "turns")
        with worker_pool(worker_count(len(shards), workers)) as pool:
            own = [_for_file(settings, splits[shard_split(shard)]) for shard in shards]
            built = pool.map(partial(_build_all_steps, draft), shards, own)
            for shard_counts in with_progress(built, len(shards), "graphs"):
                counts.update(shard_counts)
        write_card(draft)
        _refuse_to_replace_other_files(out, files)
        _replace_tables(draft, out)
    return counts


def _for_file(settings: GraphSettings, file: Path) -> GraphSettings:
    is_set = settings.stop_words is not None
    return settings if is_set else replace(settings, stop_words=stop_words_of(file))


def _build_all_steps(folder: Path, shard: str, settings: GraphSettings) -> Counter[str]:
    counts: Counter[str] = Counter()
    for step in STEPS:
        step_counts = build_shard(step, shard, folder, folder, settings)
        counts.update({name: n for name, n in step_counts.items() if not name.endswith("_in")})
    return counts


def _replace_tables(draft: Path, out: Path) -> None:
    """The old ones all go first, so that an interruption can't leave a mix of two runs."""
    for name in (CARD, *GRAPH_TABLES):
        if (out / name).exists():
            (out / name).rename(draft / f"old-{name}")
    for table in GRAPH_TABLES:
        publish_folder(draft / table, out / table)
    (draft / CARD).rename(out / CARD)


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    try:
        held = FileLock(out / ".turnpath.lock").acquire(blocking=False)
    except Timeout:
        raise TurnpathError(
            f"--out {out}: another `turnpath graphs` is writing there. Wait for it, or choose "
            "another folder."
        ) from None
    with held:
        remove_drafts(out)
        yield


def _refuse_to_replace_other_files(out: Path, files: Sequence[Path]) -> None:
    def refusal(path: Path, cause: str) -> TurnpathError:
        return TurnpathError(f"{path}: {cause}. Move it, or choose another folder for --out.")

    if (out / CARD).exists() and not is_own_card(out / CARD):
        raise refusal(out / CARD, "holds text that Turnpath didn't write, and would be replaced")
    for folder in (out / table for table in CANDIDATE_TABLES):
        if any(folder.glob("part-*.parquet")):
            raise refusal(folder, "belongs to NOESIS tables, whose turns would be replaced")
    given = {file.resolve() for file in files}
    for folder in (out / table for table in GRAPH_TABLES):
        for path in folder.iterdir() if folder.exists() else ():
            if path.resolve() in given:
                raise refusal(path, "is an input, and would be replaced")
            try:
                read_settings(path)
            except (TurnpathError, OSError):
                cause = "is no table that this Turnpath can have written, and would be replaced"
                raise refusal(path, cause) from None
