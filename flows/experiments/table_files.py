"""What the tables of both models share: checking the rows asked for, and saving the result."""

from collections.abc import Collection, Iterable
from typing import Any

from dialogcore.errors import TurnpathError, suggest
from dialogcore.storage.files import published_file, write_json
from turnpath.flows.workspace import layout


def require_rows(table: str, asked: Iterable[str], known: Collection[str]) -> None:
    for name in asked:
        if name not in known:
            raise TurnpathError(f"Table {table} has no row '{name}'. {suggest(name, known)}")


def save_table(table: str, figures: Any, text: str) -> str:
    """Returns the text, and where it went."""
    folder = layout.RESULTS / table
    write_json(folder / "table.json", figures)
    with published_file(folder / "table.md") as draft:
        draft.write_text(text + "\n", encoding="utf-8")
    return f"{text}\n\nSaved as table.md and table.json in {folder.absolute()}"
