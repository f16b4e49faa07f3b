"""`turnpath features`: from video files to a folder of features."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from dialogcore.errors import TurnpathError, first_few
from dialogcore.runtime.sources import file_digest
from dialogcore.storage.files import remove_drafts
from pdc.video.extraction import FeatureFolder, Outcome, extract
from pdc.video.files import files_in, require_video_extra, videos_by_id, videos_in
from pdc.video.settings import FeatureSettings
from turnpath.api.out_path import lock_out_folder


def write_features(paths: Sequence[Path], out: Path, settings: FeatureSettings) -> Outcome:
    """Encode the videos that `out` lacks, or that have changed, and give the counts and faults."""
    require_video_extra()
    videos, folder = videos_by_id(paths), FeatureFolder(out, settings, "flags")
    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    with lock_out_folder(out), bar:
        if conflict := folder.conflict():
            raise TurnpathError(f"{conflict} Use the same settings, or another --out.")
        remove_drafts(out, "*/")
        folder.record_settings()
        task = bar.add_task(f"encoding {len(videos):,} videos", total=len(videos))
        outcome = extract(folder, videos, file_digest, partial(bar.advance, task))
    if others := _other_files(paths):
        outcome.counts[f"files_left_out_for_their_extensions: {first_few(others)}"] = len(others)
    return outcome


def _other_files(paths: Sequence[Path]) -> list[str]:
    """Give the names of the folders' files that are neither videos nor features."""
    folders = list(filter(Path.is_dir, paths))
    others = {file for at in folders for file in {*files_in(at)} - {*videos_in(at)}}
    return sorted(file.name for file in others if file.suffix not in (".npy", ".json"))
