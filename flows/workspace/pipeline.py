"""dvc.yaml, written from one template for the corpora that params.yaml has sections for."""

import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from turnpath.flows.corpora import description
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params

# DVC's own ${...} would clash with Jinja's usual braces.
_TEMPLATES = Environment(
    variable_start_string="<<",
    variable_end_string=">>",
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.tests["a"] = lambda corpus, kind: isinstance(corpus, getattr(description, kind))


def render_pipeline(params: Params) -> str:
    template = Path(__file__).with_suffix(".jinja").read_text(encoding="utf-8")
    return _TEMPLATES.from_string(template).render(
        params=params,
        layout=layout,
        written_for=json.dumps(_structure(params)),
        listed=lambda model, name, key=None: _listed(params, model, name, key),
    )


def _listed(params: Params, model: description.ModelKind, name: str, key: str | None) -> str:
    """Give a `foreach` over a corpus's `key`, or over the corpus, if it trains that model."""
    if _is_fixed(params, model) and name not in getattr(params.corpora, model):
        return "[]"
    if key:
        return f"${{{name}.{key}}}"
    return json.dumps([name]) if _is_fixed(params, model) else f"${{corpora.{model}}}"


def _is_fixed(params: Params, model: description.ModelKind) -> bool:
    """DVC can't filter a list. It follows `corpora.pdc` and `.stm` only for a lone corpus."""
    feeding = params.feeding(model)
    return len(feeding) > 1 or any(len(params.sections[name].feeds) > 1 for name in feeding)


def _structure(params: Params) -> dict[str, Any]:
    """Give all of params.yaml that the text of dvc.yaml depends on."""
    kinds = [[name, corpus.kind or name] for name, corpus in params.sections.items()]
    models: tuple[description.ModelKind, ...] = ("pdc", "stm")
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
