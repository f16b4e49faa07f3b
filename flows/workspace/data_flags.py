"""From the data flags of `turnpath init` to the corpora's sections of params.yaml."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.plugins import CORPORA
from dialogcore.readers.dialogue_files import stream_dialogue_file
from dialogcore.readers.options import ReadOptions
from dialogcore.reports.counts import describe_counts
from dialogcore.splitting import split_dialogues
from pdc.data.features import feature_folders, stream_of
from pdc.video.files import VIDEOS_FOLDER, require_video_extra, videos_by_id, videos_in
from turnpath.flows.corpora.avsd import find_avsd
from turnpath.flows.corpora.dialogues import describe_files, find_dialogues
from turnpath.flows.corpora.noesis import find_noesis
from turnpath.flows.workspace.params_file import RESERVED_NAMES

Sections = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class DataFlags:
    avsd: Path | None = None
    noesis: Path | None = None
    noesis_task: str | None = None
    features: Path | None = None
    dialogues: Sequence[Path] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)
    videos: Path | None = None
    plugins: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.noesis_task and not self.noesis:
            raise TurnpathError("--noesis-task picks files in a folder. Add --noesis FOLDER.")
        if (self.features or self.videos) and not (self.avsd or self.dialogues):
            flag = "--features" if self.features else "--videos"
            raise TurnpathError(f"{flag} belong to dialogues. Add --avsd FOLDER or --dialogues.")
        if self.reading != ReadOptions() and not self.dialogues:
            raise TurnpathError("The flags that name fields and roles need --dialogues FILE.")

    @property
    def names_data(self) -> bool:
        return bool(self.avsd or self.noesis or self.dialogues)


@dataclass
class FoundData:
    sections: Sections = field(default_factory=dict)
    """Each corpus's keys in params.yaml, by its name."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about the data."""
    training_sizes: dict[str, int] = field(default_factory=dict)
    """How many training dialogues each of the user's own corpora has."""


def find_corpora(flags: DataFlags, workspace: Path) -> FoundData:
    data = FoundData()
    sections, notes = data.sections, data.notes
    if flags.avsd:
        sections["avsd"], more = find_avsd(flags.avsd, _as_written(flags.avsd, workspace))
        notes += more
    if flags.noesis:
        written_as = _as_written(flags.noesis, workspace)
        sections["noesis"], more = find_noesis(flags.noesis, written_as, flags.noesis_task)
        notes += more
    for name, files in find_dialogues(flags.dialogues).items():
        name += "_corpus" if name in {*RESERVED_NAMES, *CORPORA} - {"dialogues"} else ""
        section, more = describe_files({s: _as_written(f, workspace) for s, f in files.items()})
        options = asdict(flags.reading).items()
        reading = {
            key: list(value) if isinstance(value, tuple) else value for key, value in options
        }
        sections[name] = {"kind": "dialogues", **section, "reading": reading}
        sizes, counts = _read_splits(files, section["shares"], flags.reading)
        data.training_sizes[name] = sizes["train"]
        listed = ", ".join(f"{size:,} in {split}" for split, size in sizes.items())
        notes += [f"Corpus {name} has these dialogues: {listed}.", *describe_counts(counts), *more]
    features, videos = flags.features, flags.videos
    if flags.avsd and not features and not videos:
        features = flags.avsd if feature_folders(flags.avsd) else None
        has_videos = not features and any(videos_in(flags.avsd / VIDEOS_FOLDER))
        videos = flags.avsd / VIDEOS_FOLDER if has_videos else None
    owners = [name for name in sections if name != "noesis"]
    only = f", for {owners[0]} alone" if len(owners) > 1 else ""
    if videos:
        if not videos.is_dir():
            raise TurnpathError(f"--videos {videos}: is no folder. Give the folder of the videos.")
        if flags.videos:
            require_video_extra()
        count = len(videos_by_id([videos]))
        sections[owners[0]]["videos"] = str(_as_written(videos, workspace))
        notes.append(f"PDC will read the picture and sound of {count:,} videos in {videos}{only}.")
    if folder := features:
        found = _find_features(folder, _as_written(folder, workspace))
        sections[owners[0]]["features"] = found
        streams = ", ".join(sorted(set(map(stream_of, found))))
        notes.append(f"PDC will read these streams of features{only}: {streams}.")
    return data


def _read_splits(
    files: dict[str, Path], shares: dict[str, float], reading: ReadOptions
) -> tuple[dict[str, int], Counter[str]]:
    """Give each split's size, and the reader's counts. A refusal now can still suggest flags."""
    counts: Counter[str] = Counter()
    read = {
        file: stream_dialogue_file(file, counts, reading) for file in dict.fromkeys(files.values())
    }
    if shares:
        splits = split_dialogues(read[files["train"]], shares, files["train"])
        return {split: len(splits[split]) for split in files}, counts
    return {split: len(read[file]) for split, file in files.items()}, counts


def _find_features(folder: Path, written_as: Path) -> dict[str, str]:
    found = feature_folders(folder)
    if not found:
        raise TurnpathError(
            f"--features {folder}: has no <stream>/<video>.npy. Give the folder that holds the "
            "streams' folders, such as i3d_rgb and vggish."
        )
    return {key: str(written_as / at.name) for key, at in found.items()}


def plugins_as_written(plugins: Sequence[str], workspace: Path) -> list[str]:
    """Name the plug-ins so that the workspace finds them: a file by its path."""
    files = {name: Path(name.removesuffix(".py") + ".py") for name in plugins}
    return [str(_as_written(at, workspace)) if at.is_file() else n for n, at in files.items()]


def _as_written(source: Path, workspace: Path) -> Path:
    """Give a path from the workspace's root if it lies inside, so that the two move together."""
    source, root = source.resolve(), workspace.resolve()
    return source.relative_to(root) if root in source.parents else source
