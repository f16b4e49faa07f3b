"""A progress bar on standard error, shown only on a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


class _Console(Console):
    def show_cursor(self, show: bool = True) -> bool:
        """Leave the cursor alone, as a killed process could not show it again."""
        return False


def with_progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    console = _Console(stderr=True)
    return track(
        items, label, total=total, console=console, transient=True, disable=not console.is_terminal
    )
