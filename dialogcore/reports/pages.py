"""One self-contained HTML page. Whatever a template is given is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dialogcore.storage.files import published_file


def write_page(template: Path, out: Path, **content: Any) -> None:
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with published_file(out) as draft:
        draft.write_text(environment.get_template(template.name).render(content), encoding="utf-8")
