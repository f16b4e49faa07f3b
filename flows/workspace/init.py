"""`turnpath init`: a folder with the pipeline, its params, git and DVC."""

import io
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from pdc.data.features import stream_of
from turnpath.flows.corpora.avsd import find_avsd, find_features
from turnpath.flows.corpora.noesis import find_noesis
from turnpath.flows.runtime.dvc_command import DVC
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.presets import PRESETS

BUNDLED = Path(__file__).parent / "bundled"
SAMPLE_FOLDER = Path("data/sample")
# The user's git may have no identity yet, or ask for a signing key.
_GIT_AS_TURNPATH = [
    *("git", "-c", "user.name=Turnpath", "-c", "user.email=turnpath@localhost"),
    *("-c", "commit.gpgsign=false"),
]

_Finder = Callable[[Path, Path], tuple[dict[str, Any], list[str]]]
_BUILT = [
    layout.LOCAL,
    layout.FINGERPRINTS,
    layout.INPUTS,
    layout.TABLES,
    layout.METRICS,
    layout.RESULTS,
    layout.MODELS,
    Path("dvc_plots"),
]


def init_workspace(
    folder: Path,
    preset: str,
    avsd: Path | None = None,
    noesis: Path | None = None,
    noesis_task: str | None = None,
    features: Path | None = None,
) -> list[str]:
    """Returns what the user should know about the data that was found."""
    given = {name: path for name, path in (("avsd", avsd), ("noesis", noesis)) if path}
    if not given and preset != "sample":
        raise TurnpathError(
            f"The {preset} preset needs real data. Add --avsd FOLDER, --noesis FOLDER or both."
        )
    if noesis_task and not noesis:
        raise TurnpathError("--noesis-task picks files in a folder. Add --noesis FOLDER.")
    if features and not avsd:
        raise TurnpathError("--features are those of AVSD's videos. Add --avsd FOLDER.")
    if not shutil.which("git"):
        raise TurnpathError("git is not installed, and DVC needs it. Install git.")
    for name in [Path("dvc.yaml"), Path("params.yaml"), *_BUILT]:
        if (folder / name).exists():
            raise TurnpathError(
                f"{folder / name}: already exists, and a workspace would overwrite it. Choose "
                "another folder."
            )
    finders: dict[str, _Finder] = {
        "avsd": find_avsd,
        "noesis": partial(find_noesis, task=noesis_task),
    }
    data, notes = {}, []
    for corpus, source in (given or {name: BUNDLED / name for name in finders}).items():
        written_as = _as_written(source, folder) if given else SAMPLE_FOLDER / corpus
        data[corpus], found_notes = finders[corpus](source, written_as)
        notes += found_notes
        if not given:
            shutil.copytree(source, folder / written_as, dirs_exist_ok=True)
    if features:
        data["avsd"]["features"] = find_features(features, _as_written(features, folder))
    if avsd and (streams := sorted(set(map(stream_of, data["avsd"]["features"])))):
        notes.append(f"PDC will read these streams of features: {', '.join(streams)}.")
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
        own += [] if given else [str(SAMPLE_FOLDER)]
        _run(["git", "add", "--", *own], folder)
        _run(
            [*_GIT_AS_TURNPATH, "commit", "--no-verify", "-m", "Start the workspace", *own], folder
        )
    return notes


def _as_written(source: Path, workspace: Path) -> Path:
    """Data inside the workspace is named from its root, so that the two can move together."""
    source, root = source.resolve(), workspace.resolve()
    return source.relative_to(root) if root in source.parents else source


def _has_commits(folder: Path) -> bool:
    """DVC's experiments and DVCLive both need one."""
    head = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True)
    return head.returncode == 0


def render_params(preset: str, data: dict[str, dict[str, Any]]) -> str:
    """`data` has the section of each corpus that the workspace uses."""
    yaml = YAML()
    yaml.width = 10_000
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    params = yaml.load(BUNDLED / "params.yaml")
    for corpus, section in data.items():
        params[corpus].update(section)
    for corpora in params["corpora"].values():
        for corpus in set(corpora) - data.keys():
            corpora.remove(corpus)
    for (branch, name), changes in PRESETS[preset].items():
        params[branch][name].update(changes)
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
