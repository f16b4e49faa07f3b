"""Writing a page: one HTML file that holds its styles, its script and its data."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import published_file
from turnpath.explain.request import Selection

WEB = Path(__file__).with_name("web")
MAX_MEGABYTES = 100
_IMPORT = re.compile(r'^import [^;]* from "(.+)";\n', re.MULTILINE)


@dataclass
class Page:
    kind: str
    """The folder in `web` that has its template and script."""
    selection: Selection
    records: Mapping[str, dict[str, Any]]
    """What the script gets of each dialogue, by its id."""
    sorts: dict[str, str]
    """The title of each order, by the measure that it sorts, highest first with a minus.

    The measure `answer` lists single turns, and any other whole dialogues.
    """
    settings: dict[str, dict[str, Any]]
    """Groups of settings, by their titles."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """The few settings that always stay in view."""
    mistakes: Mapping[str, str] = field(default_factory=dict)
    """The title of each kind of mistake that records may list."""
    warnings: Sequence[str] = ()
    metric: str | None = None
    """The name of the score of a model's answers."""


def write_page(page: Page, out: Path) -> None:
    """Write the page. Whatever it is given is escaped, and it may run only its own script."""
    environment = Environment(
        loader=FileSystemLoader(WEB),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    script = "".join(_modules(WEB / page.kind / "main.js").values())
    sheets = (sheet for part in ("shell", page.kind) for sheet in sorted(WEB.glob(f"{part}/*.css")))
    html = environment.get_template(f"{page.kind}/page.html").render(
        page=page,
        data={
            "dialogues": [page.records[n] for n in page.selection.ids],
            "mistakes": page.mistakes,
            "metric": page.metric,
        },
        style="".join(sheet.read_text(encoding="utf-8") for sheet in sheets),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # A file name or an argument may hold bytes that are no text.
    content = html.encode(errors="replace")
    if len(content) > MAX_MEGABYTES * 10**6:
        raise TurnpathError(
            f"--out {out}: the page would take {len(content) / 10**6:,.0f} MB, and the limit is "
            f"{MAX_MEGABYTES} MB. Choose fewer dialogues, with --first or --dialogue."
        )
    with published_file(out) as draft:
        draft.write_bytes(content)


def _modules(path: Path) -> dict[Path, str]:
    """Give a JavaScript module's text without its imports, after those of the modules it imports.

    Joined, they make one module. So no two files may declare the same top-level name.
    """
    text, modules = path.read_text(encoding="utf-8"), dict[Path, str]()
    for imported in _IMPORT.findall(text):
        modules |= _modules((path.parent / imported).resolve())
    return modules | {path: _IMPORT.sub("", text)}
