"""An open dialogue file, and what happens to its bad records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from dialogcore.errors import TurnpathError
from dialogcore.readers.options import ReadOptions

Fields = dict[str, Any]
Entries = Iterator[tuple[str, Any]]
"""A file's raw records, each with its place, such as "line 3". One may be `SKIPPED`."""
SKIPPED = object()


class Record(NamedTuple):
    place: str
    fields: Fields
    number: int = 0
    """Its number in the file, from 1, in which skipped records count too."""
    follows_gap: bool = False
    """The record before it was skipped, and may have been the question that it answers."""


class BadRecord(Exception):
    """A fault that concerns one record only. The message gives the cause and the fix."""


@dataclass
class Source:
    path: Path
    options: ReadOptions
    counts: Counter[str]
    """What was left out, or read in a way that the user may not expect."""
    records: Iterable[Record] = ()
    sample: list[Fields] = field(default_factory=list)
    """The first records, by which a reader recognises its format."""
    document: Any = None
    """The whole content, if the file is one JSON object."""
    is_export: bool = False
    """An account's export lists chats in which nothing was said, and that is no fault."""
    first_fault: str | None = None
    skip_hint: str = " --skip-bad-records skips such records."

    @contextmanager
    def checking(self, place: str) -> Iterator[None]:
        """Refuse the file on a `BadRecord` in the block or, if the user asked, count it."""
        try:
            yield
        except BadRecord as fault:
            self.reject(f"{place}: {fault}")

    def reject(self, fault: str) -> None:
        """Refuse the file, or count a skipped record. `fault` starts with the record's place."""
        fault = fault.removeprefix(f"{self.path}: ")
        if not self.options.skip_bad_records:
            raise TurnpathError(f"{self.path}: {fault}{self.skip_hint}") from None
        self.counts["bad_records_skipped"] += 1
        if self.first_fault is None:
            self.first_fault = fault
            self.counts[f"first_bad_record: {self.path.name}: {fault}"] += 1


@contextmanager
def within(place: str) -> Iterator[None]:
    """Give a fault in the block its place in the record, such as messages[2].content."""
    try:
        yield
    except BadRecord as fault:
        names_a_field = str(fault).partition(" ")[0].endswith(":")
        raise BadRecord(f"{place}{'.' if names_a_field else ': '}{fault}") from None
