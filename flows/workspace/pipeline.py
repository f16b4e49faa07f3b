"""dvc.yaml, built from the stages' declarations for the corpora that params.yaml has."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from turnpath.flows.corpora.description import ModelKind
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages import STAGES
from turnpath.flows.stages.declaration import ITEM, KEY, Conditional, Files, Stage
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params
from turnpath.flows.workspace.yaml_text import dump_yaml

_HEADING = """\
# Written by `turnpath init` and `turnpath upgrade`. Settings belong in params.yaml.
# A `matrix` here is a condition: where DVC fills in a key to equal an earlier one, the later wins.
"""


def render_pipeline(params: Params) -> str:
    # DVC doesn't follow imports, and installed code has no path that a lock file could share. So
    # the first stage checks params.yaml, and writes a digest of the code that each other one runs.
    fingerprints = {
        "cmd": "turnpath stage fingerprints",
        "always_changed": True,
        "meta": _structure(params),
        "outs": [str(layout.FINGERPRINTS)],
    }
    stages = dict(entry for stage in STAGES.values() for entry in _entries(stage, params))
    content = {"stages": {"fingerprints": fingerprints, **stages}}
    return _HEADING + dump_yaml(content, indent_lists=True)


def _entries(stage: Stage, params: Params) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and the content of each entry that a stage has in dvc.yaml."""
    for name, corpus, item, foreach in _places(stage, params):
        if not (files := stage.files(Job(stage.name, corpus, item, params))):
            continue
        # `read` alone runs a kind of corpus's own code, so it has a fingerprint for each.
        own = layout.fingerprint(stage.name if stage.model or stage.corpora else name)
        command = f"turnpath stage {stage.name} {corpus} {item}".strip()
        body: dict[str, Any] = {"cmd": command, **_as_plain(files, own)}
        if files.conditional_deps:
            lookup = _lookup(files.conditional_deps, stand_in=own)
            body["deps"] += [f"${{item.reads.{key}}}" for key in lookup if "$" not in key]
            yield name, {"matrix": {"corpus": foreach, "reads": [lookup]}, **body}
        elif stage.graphs:
            # Unless the second key replaces the first, the empty list leaves no stage.
            wanted = f"graphs {stage.graphs(params)}"
            yield name, {"matrix": {wanted: [], "graphs ${corpora.graphs}": foreach}, **body}
        else:
            yield name, {"foreach": foreach, "do": body}


def _places(stage: Stage, params: Params) -> Iterator[tuple[str, str, str, str | list[str]]]:
    """Yield the name, the corpus, the item and the `foreach` of each entry that a stage has."""
    listed = f"${{corpora.{stage.corpora}}}"
    if stage.model:
        for corpus in params.feeding(stage.model)[: 1 if stage.is_main_only else None]:
            key = next((key for key in stage.splits if hasattr(params.sections[corpus], key)), None)
            if key or not stage.splits:
                own = listed if stage.corpora else _listed(params, stage.model, corpus, key)
                item = {None: "", "tests": ITEM}.get(key, KEY)
                yield params.paths(corpus, stage.model).stage(stage.name), corpus, item, own
    elif stage.corpora:
        yield stage.name, ITEM, "", listed
    else:
        for corpus in params.sections:
            yield f"{stage.name}-{corpus}", corpus, KEY, f"${{{corpus}.{stage.splits[0]}}}"


def _lookup(deps: Sequence[Conditional], stand_in: Path) -> dict[str, str]:
    """Give a mapping whose plain keys lead to each path if it is needed, and else to `stand_in`.

    DVC has no conditions, but it interpolates keys, and of two equal keys it keeps the later.
    """
    lookup = {}
    for dep in deps:
        if_equal, otherwise = (dep.path, stand_in) if dep.is_needed else (stand_in, dep.path)
        lookup["-".join([dep.path.name, *dep.settings.values()])] = str(otherwise)
        lookup["-".join([dep.path.name, *(f"${{{key}}}" for key in dep.settings)])] = str(if_equal)
    return lookup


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
    """Say whether dvc.yaml must name a model's corpora. DVC can follow only a list of one."""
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
    stages = YAML(typ="safe").load(layout.PIPELINE.read_bytes())["stages"]
    graphs = params.corpora.graphs
    lacks_stage = any(
        f"graphs {graphs}" not in stages.get(name, {}).get("matrix", ())
        for name, stage in STAGES.items()
        if stage.graphs and stage.graphs(params) == graphs
    )
    if lacks_stage or stages["fingerprints"].get("meta") != _structure(params):
        raise TurnpathError(
            "dvc.yaml: was written for other corpora or videos, or another format, than "
            "params.yaml now has. Run `turnpath upgrade`, and then `dvc repro` again."
        )
