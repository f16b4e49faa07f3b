"""A message's day, as a language model is shown it."""

from contextlib import suppress
from datetime import UTC, date, datetime

# Not the locale's names, or a model would read other words than it was trained on.
MONTH_NAMES = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
MIN_SECONDS, MAX_SECONDS = 1e8, 1e11
"""A smaller number is no Unix time, and a larger one is in milliseconds."""


def written_day(timestamp: str | None) -> str | None:
    """Give the day of an ISO 8601 or Unix time as in "8 May 2023", and None for anything else."""
    day = None
    with suppress(ValueError):
        day = date.fromisoformat(timestamp[:10]) if timestamp and "-" in timestamp else None
    with suppress(ValueError):
        number = float(timestamp or "")
        seconds = number / 1000 if number > MAX_SECONDS else number
        if MIN_SECONDS <= seconds <= MAX_SECONDS:
            day = datetime.fromtimestamp(seconds, UTC).date()
    return f"{day.day} {MONTH_NAMES[day.month - 1]} {day.year}" if day else None
