"""Running a DVC experiment beside the workspace, which stays as it is, and reading its outputs."""

import json
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import publish_folder, scratch_folder, write_json
from turnpath.flows.experiments.row_params import dotted_values
from turnpath.flows.runtime.launch import run_command
from turnpath.flows.runtime.lifetime import DVC
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

_NAMES_OR_PATHS = (
    *("graph.spacy_model", "graph.vectors", "graph.encoder", "graph.relevance_encoder"),
    "graph.relevance_reranker",
    *("pdc.model.pretrained", "stm.model.pretrained", "stm.model.language_model", "stm.vectors"),
    *("video.picture_encoder", "video.sound_encoder"),
)


def run_experiment(name: str, changes: Mapping[str, Any], targets: Sequence[str]) -> None:
    """Build the targets with changed params. What an earlier run built comes from the run cache."""
    # With --force it would also rebuild every stage.
    if _git("for-each-ref", f"refs/exps/*/*/{name}").stdout:
        subprocess.run([*DVC, "exp", "remove", name], capture_output=True)
    arguments = ["exp", "run", "--temp", f"--name={name}", *set_param_arguments(changes)]
    run_command(f"experiment {name}", [*DVC, *arguments, *targets])


class Outputs:
    """The files of a finished experiment. Its pipeline is read once, on first use."""

    def __init__(self, name: str) -> None:
        from dvc.api import DVCFileSystem

        self._files = DVCFileSystem(rev=name)

    def close(self) -> None:
        self._files.close()

    def copy_json(self, path: Path, to: Path) -> Any:
        """Copy a JSON output, and return its content."""
        content = json.loads(self._files.read_bytes(path.as_posix()))
        write_json(to, content)
        return content

    def copy_folder(self, path: Path, to: Path) -> None:
        with scratch_folder(layout.LOCAL) as scratch:
            self._files.get(path.as_posix(), str(scratch / "copy"), recursive=True)
            publish_folder(scratch / "copy", to)

    def times(self, *outputs: Path) -> dict[str, float] | None:
        """Give what the stage took that made these files, if it ran here and in one go."""
        record = layout.time_record(self._files.read_bytes(path.as_posix()) for path in outputs)
        return json.loads(record.read_bytes()) if record.exists() else None


def params_paths(params: Params) -> dict[str, Path]:
    """Give the value of each key that can only name a file or a folder."""
    return params.start_models() | {
        f"{name}.{key}": path
        for name, corpus in params.sections.items()
        for key, path in corpus.input_paths().items()
    }


def paths_from_anywhere(params: Params) -> dict[str, str]:
    """Give the full path of each input that git doesn't track, which an experiment would lack."""
    for name in ("dvc.yaml", "params.yaml", ".dvc/config"):
        if not _is_tracked(name):
            raise TurnpathError(
                f"{name}: is unknown to git, and DVC experiments see only what git tracks. Run "
                "`git add dvc.yaml params.yaml .dvc .dvcignore .gitignore`."
            )
    values = dotted_values(params)
    paths = params_paths(params) | {k: Path(values[k]) for k in _NAMES_OR_PATHS if values.get(k)}
    return {
        key: str(path.resolve())
        for key, path in paths.items()
        if path.exists() and not path.is_absolute() and not _is_tracked(path)
    }


def _is_tracked(path: str | Path) -> bool:
    return _git("--literal-pathspecs", "ls-files", "--error-unmatch", "--", path).returncode == 0


def _git(*arguments: str | Path) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", *arguments], capture_output=True)


def set_param_arguments(changes: Mapping[str, Any]) -> Iterator[str]:
    """Give the arguments that set dotted keys to plain values, whether or not the file has them."""
    for key, value in changes.items():
        # Hydra would merge a mapping into the one that is there.
        for step in (None, value) if isinstance(value, dict) else (value,):
            yield f"--set-param=params.yaml:++{key}={_written(step)}"


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_written, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    # OmegaConf would expand ${...}. In both grammars, only backslashes before a special
    # character are escapes, and before the closing quote.
    plain = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + (m[2] and '\\"'), plain) + '"'
