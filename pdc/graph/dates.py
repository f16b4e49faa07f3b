"""The dates that a text names, and how well the day on which a turn was said fits one."""

import calendar
import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from dialogcore.text.dates import MAX_SECONDS, MIN_SECONDS, MONTH_NAMES

_TOLD_WITHIN = 14
"""People tell of a day's events on that day, or for about this many days after it."""
_MONTHS = {name[:3].lower(): number for number, name in enumerate(MONTH_NAMES, start=1)}
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTH_NAMES)
_DAY = r"([0-3]?\d)(?:st|nd|rd|th)?\b"
_DATE = re.compile(
    rf"\b(?:{_DAY} (?:of )?)?({_MONTH})\b\.?(?: {_DAY})?(?:,? ?([12]\d{{3}})\b)?"
    r"|\b([12]\d{3})-(0[1-9]|1[0-2])-([0-3]\d)\b",
    re.IGNORECASE | re.ASCII,
)
_WITHIN = (" in ", " during ", "In ", "During ")
_NUMBER = pl.col("timestamp").cast(pl.Float64, strict=False)
_SECONDS = pl.when(_NUMBER > MAX_SECONDS).then(_NUMBER / 1000).otherwise(_NUMBER)
DAY = pl.coalesce(
    pl.col("timestamp").str.head(10).str.to_date("%Y-%m-%d", strict=False).cast(pl.Int32),
    pl.when(_SECONDS.is_between(MIN_SECONDS, MAX_SECONDS)).then(_SECONDS // 86_400),
).cast(pl.Float64)
"""In `turns`, the days since 1970 of an ISO 8601 or Unix `timestamp`. Null for any other."""
_EPOCH = date(1970, 1, 1).toordinal()


class Period(NamedTuple):
    """A day or a month, in days since 1970."""

    first: int
    last: int

    def fit(self, days: np.ndarray) -> np.ndarray:
        """Give 1 for a day within it, less for one soon after, and 0 for any other or for NaN."""
        late = (days - self.last).clip(0) / _TOLD_WITHIN
        return np.where(days >= self.first, 1 - late, 0).clip(0)


def days_of(timestamps: Sequence[str | None]) -> list[float | None]:
    """Give the `DAY` of each time stamp."""
    if not any(timestamps):
        return [None] * len(timestamps)
    return pl.DataFrame({"timestamp": timestamps}).select(DAY).to_series().to_list()


def named_periods(text: str, today: float) -> list[Period]:
    """Give the days and months that a text names. With no year, a day is the last by `today`."""
    now, found = date.fromordinal(_EPOCH + max(int(today), 1)), []
    for match in _DATE.finditer(text):
        before, name, after, stated_year, *iso = match.groups("")
        year, month, day = map(_number, iso if iso[0] else (stated_year, name, before or after))
        # "May" and "march" alone are often no dates.
        if not (year or day or (name.istitle() and text.endswith(_WITHIN, 0, match.start()))):
            continue
        year = year or now.year - ((month, day) > (now.month, now.day))
        start, length = (
            date(year, month, 1).toordinal() - _EPOCH,
            calendar.monthrange(year, month)[1],
        )
        if day <= length:
            found.append(Period(start + (day or 1) - 1, start + (day or length) - 1))
    return list(dict.fromkeys(found))


def _number(text: str) -> int:
    return int(text or 0) if not text.isalpha() else _MONTHS[text[:3].lower()]
