"""`turnpath init`: a folder with the pipeline, its params, git and DVC."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from pathlib import Path

from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from dialogcore.plugins import CORPORA
from turnpath.flows.corpora import corpus_kind
from turnpath.flows.runtime.lifetime import DVC
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.data_flags import (
    DataFlags,
    FoundData,
    Sections,
    find_corpora,
    plugins_as_written,
)
from turnpath.flows.workspace.params_file import parse_params
from turnpath.flows.workspace.pipeline import render_pipeline
from turnpath.flows.workspace.presets import (
    FOR_OWN_CORPORA,
    FOR_SMALL_CORPORA,
    PRESETS,
    SMALL_CORPUS,
)
from turnpath.flows.workspace.yaml_text import add_missing_keys, dump_yaml

BUNDLED = Path(__file__).parent / "bundled"
SAMPLE_FOLDER = Path("data/sample")
# The user's git may have no identity yet, or ask for a signing key.
_GIT_AS_TURNPATH = [
    *("git", "-c", "user.name=Turnpath", "-c", "user.email=turnpath@localhost"),
    *("-c", "commit.gpgsign=false"),
]


def init_workspace(folder: Path, preset: str, flags: DataFlags) -> list[str]:
    """Make the workspace, and give what the user should know about the data that was found."""
    if not flags.names_data and preset != "sample":
        raise TurnpathError(
            f"The {preset} preset needs real data. Add --avsd FOLDER, --noesis FOLDER or "
            "--dialogues FILE."
        )
    if not shutil.which("git"):
        raise TurnpathError("git is not installed, and DVC needs it. Install git.")
    for path in (layout.PIPELINE, layout.PARAMS, *layout.BUILT):
        if (folder / path).exists():
            raise TurnpathError(
                f"{folder / path}: already exists, and a workspace would overwrite it. Choose "
                "another folder."
            )
    if flags.names_data:
        data = find_corpora(flags, folder)
    else:
        sample = {name: folder / SAMPLE_FOLDER / name for name in ("avsd", "noesis")}
        for name, copy in sample.items():
            shutil.copytree(BUNDLED / name, copy, dirs_exist_ok=True)
        data = FoundData(find_corpora(DataFlags(sample["avsd"], sample["noesis"]), folder).sections)
    sizes, notes = data.training_sizes, data.notes
    is_small = preset in FOR_SMALL_CORPORA and all(
        sizes.get(n, SMALL_CORPUS) < SMALL_CORPUS for n in data.sections
    )
    if is_small:
        notes.append("With so few dialogues, training gets smaller batches and more epochs.")
    text = render_params(preset, data.sections, is_small, plugins_as_written(flags.plugins, folder))
    # The plug-ins are loaded already, and their paths hold only from the workspace.
    content = YAML().load(text)
    content["plugins"] = []
    params = parse_params(content)
    if flags.noesis and params.stm.training.negatives:
        notes.append(
            f"The {preset} preset trains STM on {params.stm.training.negatives} wrong candidates "
            "drawn from other conversations, not on the training file's own. Set "
            "stm.training.negatives to null to use those."
        )
    folder.mkdir(parents=True, exist_ok=True)
    _append(folder / ".gitignore", [f"/{path}" for path in layout.BUILT])
    _append(folder / ".dvcignore", ["__pycache__", ".partial-*", f"/{layout.LOCAL}"])
    _run(["git", "init", "--quiet"], folder)
    if not (folder / ".dvc").exists():
        _run([*DVC, "init", "--quiet"], folder)
    for key in ("core.analytics", "core.check_update"):
        _run([*DVC, "config", key, "false"], folder)
    (folder / layout.PIPELINE).write_text(render_pipeline(params), encoding="utf-8")
    (folder / layout.PARAMS).write_text(text, encoding="utf-8")
    if not _has_commits(folder):
        own = [".gitignore", ".dvcignore", ".dvc", "dvc.yaml", "params.yaml"]
        own += [] if flags.names_data else [str(SAMPLE_FOLDER)]
        _run(["git", "add", "--", *own], folder)
        _run(
            [*_GIT_AS_TURNPATH, "commit", "--no-verify", "-m", "Start the workspace", *own], folder
        )
    return notes


def _has_commits(folder: Path) -> bool:
    """Say whether the repository has a commit, which DVC's experiments and DVCLive need."""
    head = subprocess.run(["git", "rev-parse", "--verify", "HEAD"], cwd=folder, capture_output=True)
    return head.returncode == 0


def render_params(
    preset: str, sections: Sections, is_small: bool = False, plugins: Sequence[str] = ()
) -> str:
    """Give the text of params.yaml. `is_small` is for the cpu presets, on a small corpus."""
    params = YAML().load(BUNDLED / "params.yaml")
    for name, section in sections.items():
        if name not in params:
            blank = YAML().load(BUNDLED / f"{section['kind']}.yaml")["section"]
            params.insert(list(params).index("graph"), name, blank)
        params[name].update(section)
    for name in CORPORA.own.keys() & params.keys() - sections.keys():
        del params[name]
    lists = params["corpora"]
    for name, section in sections.items():
        feeds = corpus_kind(section.get("kind", name)).feeds
        for key in ("turns", *(["graphs"] if "pdc" in feeds else []), *feeds):
            lists[key].append(name)
            lists[key].fa.set_flow_style()
    for keys, changes in (
        *PRESETS[preset].items(),
        *(FOR_OWN_CORPORA.get(preset, {}) if set(lists["pdc"]) - {"avsd"} else {}).items(),
        *(FOR_SMALL_CORPORA[preset] if is_small else {}).items(),
    ):
        reduce(getitem, keys, params).update(changes)
    parsed = parse_params(YAML().load(dump_yaml(params)))
    # A new setting needs no line in the bundled file.
    list(add_missing_keys(params, parsed.model_dump(mode="json")))
    for name in parsed.unused_sections():
        del params[name]
    params["plugins"].extend(plugins)
    # A section's last comment carries the blank line after it, and an edit may lose that.
    return re.sub(r"\n+(?=\w+:\n)(?<!\.\n)", "\n\n", dump_yaml(params))


def _append(path: Path, lines: list[str]) -> None:
    before = path.read_bytes().rstrip(b"\n") + b"\n" if path.exists() else b""
    path.write_bytes(before + "".join(f"{line}\n" for line in lines).encode())


def _run(command: list[str], folder: Path) -> None:
    # `dvc init` would report itself and look for updates before its config can forbid either.
    quiet = os.environ | {"DVC_NO_ANALYTICS": "1", "CI": "1"}
    done = subprocess.run(command, cwd=folder, env=quiet, capture_output=True, text=True)
    if done.returncode:
        raise TurnpathError(f"{folder}: `{' '.join(command)}` failed: {done.stderr.strip()}")
