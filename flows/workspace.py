"""`turnpath init`: a folder with the pipeline, its params, git and DVC."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from flows import layout
from flows.presets import PRESETS

BUNDLED = Path(__file__).parent / "bundled"
SAMPLE_FOLDER = Path("data/sample/avsd")
DVC = [sys.executable, "-P", "-m", "dvc"]
# The user's git may have no identity yet, or ask for a signing key.
_GIT_AS_TURNPATH = [
    *("git", "-c", "user.name=Turnpath", "-c", "user.email=turnpath@localhost"),
    *("-c", "commit.gpgsign=false"),
]

# Official names, in order of preference.
_FILE_NAMES = {
    "train": ("train_set4DSTC7-AVSD", "train_set4DSTC8-AVSD", "train_set4DSTC8-AVSD+reason"),
    "valid": ("valid_set4DSTC7-AVSD", "valid_set4DSTC8-AVSD", "valid_set4DSTC10-AVSD+reason"),
    "dstc7": ("test_set4DSTC7-AVSD",),
    "dstc8": ("test_set4DSTC8-AVSD",),
    "dstc10": ("test_set4DSTC10-AVSD",),
}
_BUILT = [
    layout.LOCAL,
    layout.FINGERPRINTS,
    layout.INPUTS,
    layout.TABLES,
    layout.METRICS,
    layout.RESULTS,
    layout.PDC_MODEL.parent,
    Path("dvc_plots"),
]


def init_workspace(folder: Path, preset: str, avsd: Path | None) -> list[str]:
    """Returns what the user should know about the data that was found."""
    if avsd is None and preset != "sample":
        raise TurnpathError(f"The {preset} preset needs real data. Add --avsd FOLDER.")
    if not shutil.which("git"):
        raise TurnpathError("git is not installed, and DVC needs it. Install git.")
    for name in [Path("dvc.yaml"), Path("params.yaml"), *_BUILT]:
        if (folder / name).exists():
            raise TurnpathError(
                f"{folder / name}: already exists, and a workspace would overwrite it. Choose "
                "another folder."
            )
    if avsd is None:
        data, notes = find_avsd(BUNDLED / "avsd", SAMPLE_FOLDER)
        shutil.copytree(BUNDLED / "avsd", folder / SAMPLE_FOLDER, dirs_exist_ok=True)
    else:
        source, root = avsd.resolve(), folder.resolve()
        data, notes = find_avsd(
            avsd, source.relative_to(root) if root in source.parents else source
        )
    folder.mkdir(parents=True, exist_ok=True)
    _append(folder / ".gitignore", [f"/{path}" for path in _BUILT])
    _append(folder / ".dvcignore", ["__pycache__", ".partial-*", f"/{layout.LOCAL}"])
    _run(["git", "init", "--quiet"], folder)
    if not (folder / ".dvc").exists():
        _run([*DVC, "init", "--quiet"], folder)
    for key in ("core.analytics", "core.check_update"):
        _run([*DVC, "config", key, "false"], folder)
    # Under its own name, DVC would take it for a second pipeline in a venv inside a workspace.
    shutil.copyfile(BUNDLED / "pipeline.yaml", folder / "dvc.yaml")
    (folder / "params.yaml").write_text(render_params(preset, data), encoding="utf-8")
    if not _has_commits(folder):
        own = [".gitignore", ".dvcignore", ".dvc", "dvc.yaml", "params.yaml"]
        own += [] if avsd else [str(SAMPLE_FOLDER)]
        _run(["git", "add", "--", *own], folder)
        _run(
            [*_GIT_AS_TURNPATH, "commit", "--no-verify", "-m", "Start the workspace", *own], folder
        )
    return notes


def _has_commits(folder: Path) -> bool:
    """DVC's experiments and DVCLive both need one."""
    head = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True)
    return head.returncode == 0


def find_avsd(folder: Path, written_as: Path) -> tuple[dict[str, Any], list[str]]:
    """The `avsd` section of params.yaml for the official files in a folder."""
    if not folder.is_dir():
        raise TurnpathError(f"--avsd {folder}: is no folder. Give the folder of the AVSD files.")
    present = {path.name.lower(): str(written_as / path.name) for path in sorted(folder.iterdir())}

    def find(*stems: str) -> str | None:
        return next(filter(None, (present.get(f"{stem}.json".lower()) for stem in stems)), None)

    files = {split: path for split, stems in _FILE_NAMES.items() if (path := find(*stems))}
    if not files.keys() & {"train", "valid"}:
        raise TurnpathError(
            f"--avsd {folder}: has neither {_FILE_NAMES['train'][0]}.json nor "
            f"{_FILE_NAMES['valid'][0]}.json, so there is nothing to train on."
        )
    tests = [split for split in files if split.startswith("dstc")]
    references = {
        split: {"file": path, "protocol": split}
        for split in tests
        if split != "dstc10" and (path := find(f"{_FILE_NAMES[split][0]}_multiref"))
    }
    notes = [
        f"{split} will be answered but not scored: name its references in avsd.references."
        for split in tests
        if split not in references
    ]
    if "train" not in files:
        notes.append(
            "There is no training file, so PDC will train on the validation file, less a slice "
            "held out for choosing the best epoch."
        )
    section = {
        "files": files,
        "train": "train" if "train" in files else "valid",
        "valid": "valid" if files.keys() >= {"train", "valid"} else None,
        "tests": tests,
        "references": references,
    }
    return section, notes


def render_params(preset: str, avsd: dict[str, Any]) -> str:
    yaml = YAML()
    yaml.width = 10_000
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    params = yaml.load(BUNDLED / "params.yaml")
    params["avsd"].update(avsd)
    for section, changes in PRESETS[preset].items():
        params["pdc"][section].update(changes)
    text = io.StringIO()
    yaml.dump(params, text)
    return text.getvalue()


def _append(path: Path, lines: list[str]) -> None:
    before = path.read_bytes().rstrip(b"\n") + b"\n" if path.exists() else b""
    path.write_bytes(before + "".join(f"{line}\n" for line in lines).encode())


def _run(command: list[str], folder: Path) -> None:
    # `dvc init` would report itself and look for updates before its config can forbid either.
    quiet = os.environ | {"DVC_NO_ANALYTICS": "1", "CI": "1"}
    done = subprocess.run(command, cwd=folder, env=quiet, capture_output=True, text=True)
    if done.returncode:
        raise TurnpathError(f"{folder}: `{' '.join(command)}` failed: {done.stderr.strip()}")
