"""The one error type for users' mistakes."""

import difflib
from collections.abc import Iterable, Sequence


class TurnpathError(Exception):
    """A mistake in a file, setting or command. The message gives place, cause and fix."""


def first_few(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if names[5:] else "")


def suggest(typed: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    nearest = difflib.get_close_matches(typed.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."


def require_known_format(place: object, kind: str, version: int, newest: int) -> None:
    if version > newest:
        raise TurnpathError(
            f"{place}: has {kind} format {version}, and this Turnpath reads up to {newest}. "
            "Upgrade Turnpath."
        )


def require_between(name: str, value: float, low: float, high: float = float("inf")) -> None:
    """Raise ValueError for a setting out of range. Its reader adds the file and the place."""
    if not low <= value <= high:
        wanted = f"at least {low:g}" if high == float("inf") else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} is {value}, but must be {wanted}")
