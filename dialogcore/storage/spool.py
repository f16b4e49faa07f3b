"""A temporary store on disk, for grouping and sorting more dialogues than memory holds."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from dialogcore.errors import TurnpathError

Value = TypeVar("Value")


class Spool(Generic[Value]):
    """Holds values under text keys, and gives back copies in the order in which they came."""

    def __init__(self) -> None:
        # With no name, SQLite uses a private file that goes away even if the process is killed.
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536;"
            "CREATE TABLE spool (key TEXT, value BLOB); CREATE INDEX keys ON spool (key);"
        )

    def add(self, key: str, value: Value) -> None:
        self._execute("INSERT INTO spool VALUES (?, ?)", key, pickle.dumps(value))

    def __len__(self) -> int:
        return self._execute("SELECT count(*) FROM spool").fetchone()[0]

    def __iter__(self) -> Iterator[Value]:
        return self._values("ORDER BY rowid")

    def by_key(self) -> Iterator[Value]:
        return self._values("ORDER BY key, rowid")

    def under(self, key: str) -> list[Value]:
        return list(self._values("WHERE key = ? ORDER BY rowid", key))

    def groups(self) -> Iterator[tuple[str, list[Value]]]:
        """Yield each key with its values, in the order in which the keys first came."""
        for (key,) in self._execute("SELECT key FROM spool GROUP BY key ORDER BY min(rowid)"):
            yield key, self.under(key)

    def _values(self, clause: str, *parameters: str) -> Iterator[Value]:
        for (value,) in self._execute(f"SELECT value FROM spool {clause}", *parameters):
            yield pickle.loads(value)

    def _execute(self, statement: str, *parameters: Any) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, parameters)
        except sqlite3.OperationalError as error:
            raise TurnpathError(
                f"The temporary copy of the dialogues can't be written ({error}). Set TMPDIR to "
                "a folder with room for three times their file."
            ) from None
