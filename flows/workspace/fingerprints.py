"""For each stage, a digest of the code that it runs and of what is installed for it."""

import ast
import hashlib
import shutil
from functools import cache
from pathlib import Path
from typing import Any

from dialogcore.runtime.sources import package_version, source_identity
from dialogcore.storage.files import write_json
from turnpath.flows.stages import STAGES
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

_ROOT = Path(__file__).parents[3]
_OWN_PACKAGES = ("dialogcore", "pdc", "stm", "turnpath")


def write_fingerprints(params: Params) -> None:
    for stage in STAGES:
        write_json(layout.FINGERPRINTS / f"{stage}.json", fingerprint(stage, params))
    # DVC has no optional dependency, so these folders must exist when nothing fills them, too.
    write_json(layout.FEATURES / "_keys.json", sorted(params.avsd.features))
    write_json(layout.RERANKERS / "_keys.json", params.corpora.reranker)


def fingerprint(stage: str, params: Params) -> dict[str, Any]:
    spec = STAGES[stage]
    return {
        "code": {
            module: hashlib.sha256(path.read_bytes()).hexdigest()[:16]
            for module, path in sorted(_imported_by([spec.module, *spec.loads_later]).items())
        },
        # Less a build's label, so that CPU and CUDA builds of torch count as one.
        "packages": {name: str(package_version(name)).split("+")[0] for name in spec.packages},
        "installed": _installed(stage, params),
    }


def _installed(stage: str, params: Params) -> list[Any]:
    graph = params.graph
    match stage:
        case "tokens":
            return [source_identity(graph.spacy_model)]
        case "mentions":
            return [graph.chosen_resolver()]
        case "links":
            return [source_identity(graph.encoder or graph.vectors or graph.spacy_model)]
        case "oracle-paths":
            return [_installed(step, params) for step in ("tokens", "mentions", "links")]
        case "train-pdc":
            model = params.pdc.model
            return [source_identity(model.pretrained)] if model.decoder == "gpt2" else []
        case "score-answers" | "answer-oracle" | "validate-pdc":
            return ["java" if shutil.which("java") else "no java"]
        case "train-stm" | "train-reranker" | "stm-row":
            stm = params.stm
            return [source_identity(stm.vectors), source_identity(stm.model.pretrained)]
        case _:
            return []


def _imported_by(roots: list[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    waiting = list(roots)
    while waiting:
        module = waiting.pop()
        if module not in found and (path := _source_file(module)):
            found[module] = path
            waiting += [module.rpartition(".")[0], *_imports(path)]
    return found


def _source_file(module: str) -> Path | None:
    if module.partition(".")[0] not in _OWN_PACKAGES:
        return None
    base = _ROOT.joinpath(*module.split("."))
    return next(filter(Path.is_file, (base.with_suffix(".py"), base / "__init__.py")), None)


@cache
def _imports(path: Path) -> list[str]:
    """Top-level imports only. A stage lists the rest in `loads_later`."""
    modules = []
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return modules
