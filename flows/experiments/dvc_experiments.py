"""Running a DVC experiment beside the workspace, which stays as it is, and reading its outputs."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import publish_folder, scratch_folder, write_json
from turnpath.flows.runtime.dvc_command import DVC
from turnpath.flows.workspace import layout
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


def copy_json(name: str, path: Path, to: Path) -> Any:
    """Copy one of an experiment's JSON outputs, and return its content."""
    from dvc.api import read

    content = json.loads(read(path.as_posix(), rev=name, mode="rb"))
    write_json(to, content)
    return content


def copy_model(name: str, path: Path, to: Path) -> None:
    """Copy an experiment's model folder."""
    from dvc.api import DVCFileSystem

    with scratch_folder(layout.LOCAL) as scratch:
        DVCFileSystem(rev=name).get(path.as_posix(), str(scratch / "model"), recursive=True)
        publish_folder(scratch / "model", to)


def paths_from_anywhere(params: Params) -> dict[str, str]:
    """An experiment's folder holds only what git tracks, so other inputs need their full paths."""
    for name in ("dvc.yaml", "params.yaml", ".dvc/config"):
        if not _is_tracked(name):
            raise TurnpathError(
                f"{name}: is unknown to git, and DVC experiments see only what git tracks. Run "
                "`git add dvc.yaml params.yaml .dvc .dvcignore .gitignore`."
            )
    named: dict[str, Path | str | None] = {
        **{
            f"{name}.{key}": path
            for name, corpus in params.sections.items()
            for key, path in corpus.input_paths().items()
        },
        **params.start_models(),
        "graph.spacy_model": params.graph.spacy_model,
        "graph.vectors": params.graph.vectors,
        "graph.relevance_encoder": params.graph.relevance_encoder,
        "pdc.model.pretrained": params.pdc.model.pretrained,
        "stm.model.pretrained": params.stm.model.pretrained,
        "stm.vectors": params.stm.vectors,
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
