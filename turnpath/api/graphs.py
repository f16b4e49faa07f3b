"""`turnpath graphs`: every table for some dialogue files, with no workspace and no server."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path

import pyarrow as pa

import dialogcore
import pdc
from dialogcore.errors import TurnpathError
from dialogcore.plugins import EDGE_RULES
from dialogcore.readers.dialogue_files import is_avsd, split_name, stream_dialogue_file
from dialogcore.readers.options import ReadOptions
from dialogcore.runtime.code_digest import plugin_digests
from dialogcore.runtime.progress import with_progress
from dialogcore.runtime.resume import (
    resumable_folder,
    run_and_mark,
    shard_results,
    unfinished_shards,
    work_fingerprint,
)
from dialogcore.runtime.sources import package_version, source_identity
from dialogcore.runtime.workers import worker_count, worker_pool
from dialogcore.storage.dataset_card import CARD, is_own_card, write_card
from dialogcore.storage.files import remove_drafts, remove_folder, scratch_folder
from dialogcore.storage.publishing import finish_publishing, publish_together
from dialogcore.storage.schemas import CANDIDATE_TABLES, GRAPH_TABLES
from dialogcore.storage.tables import (
    list_shards,
    read_settings,
    shard_split,
    unify_shards,
    write_split,
)
from dialogcore.text.spacy_model import import_spacy_without_torch
from dialogcore.text.stop_words import AVSD_STOP_WORDS
from dialogcore.transcripts import to_shards
from pdc.graph.declarations import STEPS
from pdc.graph.notices import log_notices
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_shard
from turnpath.api.out_path import lock_out_folder

_WORK_PREFIX = ".unfinished-"
_PACKAGES = sorted({"thinc", "transformers"}.union(*(step.packages for step in STEPS.values())))


def write_graphs(
    files: Sequence[Path],
    out: Path,
    settings: GraphSettings,
    workers: int | None,
    reading: ReadOptions,
) -> Counter[str]:
    """Write every table of the files to `out`, and give the counts of what was read and built."""
    if settings.edge_rule not in EDGE_RULES:
        raise TurnpathError(f"--edge-rule: {EDGE_RULES.unknown(settings.edge_rule)}")
    splits: dict[str, Path] = {}
    for file in files:
        if (split := split_name(file)) in splits:
            raise TurnpathError(
                f"{splits[split]} and {file} would both be the split '{split}'. Rename one."
            )
        splits[split] = file
    _refuse_to_replace_other_files(out, files)
    with scratch_in(out) as scratch:
        draft = scratch / "tables"
        counts: Counter[str] = Counter()
        for split, file in splits.items():
            shards = to_shards(stream_dialogue_file(file, counts, reading), split)
            counts.update(write_split(shards, split, draft))
        unify_shards(draft)
        by_split = {split: settings_for(file, settings) for split, file in splits.items()}
        with _work_folder(draft, out, by_split) as work:
            counts.update(_build_shards(work, by_split, workers))
            publish_tables(work, out, files)
    log_notices(counts)
    return counts


def publish_tables(
    finished: Path, out: Path, inputs: Sequence[Path] = (), others: Sequence[str] = ()
) -> None:
    """Put the tables, their card and the `others` in `out` at once. Call it in `scratch_in`."""
    _refuse_to_replace_other_files(out, inputs)
    write_card(finished)
    publish_together((finished / name for name in (CARD, *GRAPH_TABLES, *others)), out)


def settings_for(file: Path, settings: GraphSettings) -> GraphSettings:
    """Give the settings with the defaults of a file's corpus."""
    defaults = (AVSD_STOP_WORDS, "count") if is_avsd(file) else ((), "weighted")
    return settings.with_defaults(*defaults)


@contextmanager
def _work_folder(draft: Path, out: Path, by_split: Mapping[str, GraphSettings]) -> Iterator[Path]:
    """Yield the folder of an earlier run of the same job, or else one with the turns in `draft`.

    `out` is the user's, so it keeps only one such folder, and only if that has a finished shard.
    """
    work, shards = out / (_WORK_PREFIX + _fingerprint(draft, by_split)), list_shards(draft, "turns")
    for other in set(out.glob(f"{_WORK_PREFIX}*")) - {work}:
        remove_folder(other)
    if work.exists():
        remove_folder(draft)
    else:
        draft.rename(work)
    with resumable_folder(work):
        try:
            yield work
        except BaseException:
            if unfinished_shards(work, shards) == shards:
                remove_folder(work)
            raise


def _fingerprint(turns: Path, by_split: Mapping[str, GraphSettings]) -> str:
    """Digest the turns as they were read, each split's settings, the models and the code."""
    used = (step.models(one) for step in STEPS.values() for one in by_split.values())
    models = {source_identity(name) for names in used for name in names if name}
    rules = plugin_digests(EDGE_RULES, {one.edge_rule for one in by_split.values()})
    settings = sorted(by_split.items()), sorted(models), rules, [*map(package_version, _PACKAGES)]
    return work_fingerprint(settings, [turns, *map(Path, (*dialogcore.__path__, *pdc.__path__))])


def _build_shards(
    work: Path, by_split: Mapping[str, GraphSettings], workers: int | None
) -> Counter[str]:
    shards = list_shards(work, "turns")
    waiting, build = unfinished_shards(work, shards), partial(_build_all_steps, work, by_split)
    with _naming_flags(), worker_pool(worker_count(len(waiting), workers)) as pool:
        built = pool.map(partial(run_and_mark, build, work), waiting)
        list(with_progress(built, len(waiting), "graphs"))
    counts = Counter(shards_kept_from_an_interrupted_run=len(shards) - len(waiting))
    for shard_counts in shard_results(work, shards):
        counts.update(shard_counts)
    return counts


@contextmanager
def _naming_flags() -> Iterator[None]:
    """Rewrite the keys of params.yaml in the steps' errors as this command's flags."""
    try:
        yield
    except TurnpathError as error:
        key = rf"(?<!\S)graph\.({'|'.join(field.name for field in fields(GraphSettings))})\b"
        message = re.sub(key, lambda found: f"--{found[1].replace('_', '-')}", str(error))
        raise TurnpathError(message) from None


def _build_all_steps(
    folder: Path, by_split: Mapping[str, GraphSettings], shard: str
) -> Counter[str]:
    import_spacy_without_torch()
    settings = by_split[shard_split(shard)]
    counts: Counter[str] = Counter()
    for step in STEPS:
        step_counts = build_shard(step, shard, folder, folder, settings)
        counts.update({name: n for name, n in step_counts.items() if not name.endswith("_in")})
        # Arrow would keep the step's buffers, which the next one's other libraries can't reuse.
        pa.default_memory_pool().release_unused()
    return counts


@contextmanager
def scratch_in(out: Path) -> Iterator[Path]:
    """Lock `out`, finish what a killed run left there, and yield a hidden folder in it."""
    with lock_out_folder(out):
        finish_publishing(out)
        remove_drafts(out)
        with scratch_folder(out) as scratch:
            yield scratch


def _refuse_to_replace_other_files(out: Path, files: Sequence[Path]) -> None:
    def refusal(path: Path, cause: str) -> TurnpathError:
        return TurnpathError(f"{path}: {cause}. Move it, or write to another folder.")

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
