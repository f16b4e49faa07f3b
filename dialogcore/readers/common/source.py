"""An open dialogue file, and what happens to its bad records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.options import ReadOptions

Fields = dict[str, Any]
Records = Iterator[tuple[str, Fields]]
"""Each record comes with its place in the file, such as "line 3"."""

_SAMPLE_SIZE = 20


class BadRecord(Exception):
    """A fault that concerns one record only. The message gives the cause and the fix."""


@dataclass
class Source:
    path: Path
    options: ReadOptions
    counts: Counter[str]
    """What was left out, or read in a way that the user may not expect."""
    records: Records = field(default_factory=lambda: iter(()))
    sample: list[Fields] = field(default_factory=list)
    """The first records, by which a reader recognises its format."""
    document: Any = None
    """The whole content, if the file is one JSON value."""
    skipped: int = 0
    skipped_before: dict[str, int] = field(default_factory=dict)
    """By a record's place, how many unreadable ones were skipped just before it."""
    first_fault: str | None = None
    skip_hint: str = " --skip-bad-records skips such records."

    def set_records(self, records: Iterable[tuple[str, Fields]]) -> None:
        rest = self._noting_gaps(records)
        first = list(islice(rest, _SAMPLE_SIZE))
        self.records, self.sample = chain(first, rest), [record for _, record in first]

    def _noting_gaps(self, records: Iterable[tuple[str, Fields]]) -> Records:
        before = self.skipped
        for place, record in records:
            if self.skipped > before:
                self.skipped_before[place] = self.skipped - before
            yield place, record
            before = self.skipped

    @contextmanager
    def checking(self, place: str) -> Iterator[None]:
        """A `BadRecord` in the block refuses the file or, if the user asked, is counted."""
        try:
            yield
        except BadRecord as fault:
            self.reject(f"{place}: {fault}")

    def reject(self, fault: str) -> None:
        """Refuse the file, or count a skipped record. `fault` starts with the record's place."""
        if not self.options.skip_bad_records:
            raise TurnpathError(f"{self.path}: {fault}{self.skip_hint}") from None
        self.skipped += 1
        self.counts["bad_records_skipped"] += 1
        if self.first_fault is None:
            self.first_fault = fault
            self.counts[f"first_bad_record: {self.path.name}: {fault}"] += 1
