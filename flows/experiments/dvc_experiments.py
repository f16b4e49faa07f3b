"""Running a DVC experiment beside the workspace, which stays as it is, and reading its outputs."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import write_json
from turnpath.flows.runtime.dvc_command import DVC
from turnpath.flows.workspace.params import Params


def run_experiment(name: str, changes: Mapping[str, Any], targets: Sequence[str]) -> bool:
    """Stages that any earlier run has built come from DVC's run cache. Needs a Prefect server."""
    from turnpath.flows.runtime.parent import run_dvc

    settings = (
        f"--set-param=params.yaml:++{key}={json.dumps(value, ensure_ascii=False)}"
        for key, value in changes.items()
    )
    arguments = ["exp", "run", "--temp", f"--name={name}", *settings, *targets]
    # With --force it would also rebuild every stage.
    subprocess.run([*DVC, "exp", "remove", name], capture_output=True)
    return run_dvc(f"experiment {name}", arguments)


def copy_output(name: str, path: Path, to: Path) -> Any:
    """Copy one of an experiment's JSON outputs, and return its content."""
    from dvc.api import read

    content = json.loads(read(path.as_posix(), rev=name, mode="rb"))
    write_json(to, content)
    return content


def paths_from_anywhere(params: Params) -> dict[str, str]:
    """An experiment's folder holds only what git tracks, so other inputs need their full paths."""
    for name in ("dvc.yaml", "params.yaml", ".dvc/config"):
        if not _is_tracked(name):
            raise TurnpathError(
                f"{name}: is unknown to git, and DVC experiments see only what git tracks. Run "
                "`git add dvc.yaml params.yaml .dvc .dvcignore .gitignore`."
            )
    data, graph = params.avsd, params.graph
    named = {
        **{f"avsd.files.{split}": path for split, path in data.files.items()},
        **{f"avsd.features.{key}": path for key, path in data.features.items()},
        **{f"avsd.references.{split}.file": r.file for split, r in data.references.items()},
        "graph.spacy_model": graph.spacy_model,
        "graph.vectors": graph.vectors,
        "pdc.model.pretrained": params.pdc.model.pretrained,
    }
    paths = {key: Path(name) for key, name in named.items() if name}
    return {
        key: str(path.resolve())
        for key, path in paths.items()
        if path.exists() and not path.is_absolute() and not _is_tracked(path)
    }


def _is_tracked(path: str | Path) -> bool:
    command = ["git", "--literal-pathspecs", "ls-files", "--error-unmatch", "--", path]
    return subprocess.run(command, capture_output=True).returncode == 0
