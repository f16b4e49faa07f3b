"""dvc.yaml, built from the stages' declarations for the corpora that params.yaml has."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from turnpath.flows.corpora.description import ModelKind
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages import STAGES
from turnpath.flows.stages.declaration import ITEM, KEY, Files, Stage
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params
from turnpath.flows.workspace.yaml_text import dump_yaml

_HEADING = "# Written by `turnpath init` and `turnpath upgrade`. Settings belong in params.yaml.\n"


def render_pipeline(params: Params) -> str:
    # DVC doesn't follow imports, and installed code has no path that a lock file could share. So
    # the first stage checks params.yaml, and writes a digest of the code that each other one runs.
    fingerprints = {
        "cmd": "turnpath stage fingerprints",
        "always_changed": True,
        "meta": _structure(params),
        "outs": [str(layout.FINGERPRINTS), str(layout.RERANKERS / "_keys.json")],
    }
    stages = dict(entry for stage in STAGES.values() for entry in _entries(stage, params))
    content = {"stages": {"fingerprints": fingerprints, **stages}}
    return _HEADING + dump_yaml(content, indent_lists=True)


def _entries(stage: Stage, params: Params) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and the content of each entry that a stage has in dvc.yaml."""
    item = {None: "", "tests": ITEM}.get(stage.splits, KEY)
    for name, corpus, foreach in _places(stage, params):
        if files := stage.files(Job(stage.name, corpus, item, params)):
            command = f"turnpath stage {stage.name} {corpus} {item}".strip()
            # `read` alone runs a kind of corpus's own code, so it has a fingerprint for each.
            own = layout.fingerprint(stage.name if stage.model or stage.corpora else name)
            yield name, {"foreach": foreach, "do": {"cmd": command, **_as_plain(files, own)}}


def _places(stage: Stage, params: Params) -> Iterator[tuple[str, str, str | list[str]]]:
    """Yield the name, the corpus and the `foreach` of each entry that a stage may have."""
    name, listed = stage.dvc_name or stage.name, f"${{corpora.{stage.corpora}}}"
    if stage.model:
        for corpus in params.feeding(stage.model):
            own = listed if stage.corpora else _listed(params, stage.model, corpus, stage.splits)
            yield params.paths(corpus, stage.model).stage(name), corpus, own
    elif stage.corpora:
        yield name, ITEM, listed
    else:
        for corpus in params.sections:
            yield f"{name}-{corpus}", corpus, f"${{{corpus}.{stage.splits}}}"


def _as_plain(files: Files, fingerprint: Path) -> dict[str, Any]:
    content = {
        "deps": [str(path) for path in (fingerprint, *files.deps)],
        "params": list(files.params),
        "outs": list(map(str, files.outs)),
        "metrics": list(map(str, files.metrics)),
        "plots": [{str(path): dict(style)} for path, style in files.plots.items()],
    }
    return {key: value for key, value in content.items() if value}


def _listed(params: Params, model: ModelKind, name: str, key: str | None) -> str | list[str]:
    """Give a `foreach` over a corpus's `key`, or over the corpus, if it trains that model."""
    if _is_fixed(params, model) and name not in getattr(params.corpora, model):
        return []
    if key:
        return f"${{{name}.{key}}}"
    return [name] if _is_fixed(params, model) else f"${{corpora.{model}}}"


def _is_fixed(params: Params, model: ModelKind) -> bool:
    """DVC can't filter a list. It follows `corpora.pdc` and `.stm` only for a lone corpus."""
    feeding = params.feeding(model)
    return len(feeding) > 1 or any(len(params.sections[name].feeds) > 1 for name in feeding)


def _structure(params: Params) -> dict[str, Any]:
    """Give all of params.yaml that the text of dvc.yaml depends on."""
    kinds = [[name, corpus.kind or name] for name, corpus in params.sections.items()]
    models: tuple[ModelKind, ...] = ("pdc", "stm")
    lists: dict[str, Any] = {
        m: sorted(getattr(params.corpora, m)) for m in models if _is_fixed(params, m)
    }
    videos = {"videos": params.with_videos()} if params.with_videos() else {}
    return {"format_version": params.format_version, "corpora": kinds, **lists, **videos}


def require_current_pipeline(params: Params) -> None:
    """Refuse to go on if the corpora have changed since dvc.yaml was written."""
    pipeline = YAML(typ="safe").load(layout.PIPELINE.read_bytes())
    if pipeline["stages"]["fingerprints"].get("meta") != _structure(params):
        raise TurnpathError(
            "dvc.yaml: was written for other corpora or videos, or another format, than "
            "params.yaml now has. Run `turnpath upgrade`, and then `dvc repro` again."
        )
