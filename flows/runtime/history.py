"""The UI's history, which is the Prefect server's SQLite database."""

import asyncio
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

from platformdirs import user_cache_path

from dialogcore.runtime.sources import package_version
from dialogcore.storage.files import published_file

_NAME = "prefect.db"


def discard_damaged_database(home: Path) -> None:
    if (home / _NAME).exists() and _is_damaged(home / _NAME):
        (home / _NAME).replace(home / "damaged.db")
        print(f"{home / _NAME} was damaged, so the UI's history starts anew.", file=sys.stderr)


def create_database(home: Path) -> None:
    """Make an empty database. Prefect's migrations take ten seconds, so their result is cached."""
    database = home / _NAME
    if database.exists():
        return
    for journal in home.glob(f"{_NAME}-*"):
        journal.unlink()
    empty = user_cache_path("turnpath") / f"prefect-{package_version('prefect')}.db"
    with suppress(OSError):
        if empty.stat().st_size and not _is_damaged(empty):
            with published_file(database) as draft:
                shutil.copyfile(empty, draft)
            return
    from prefect.server.database import provide_database_interface

    asyncio.run(provide_database_interface().create_db())
    # The user's settings may have put the database elsewhere, and the cache may be read-only.
    with suppress(OSError, sqlite3.Error), published_file(empty) as draft:
        uri = f"{database.as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            connection.execute("VACUUM INTO ?", [str(draft)])


def _is_damaged(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database)) as connection:
            return connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.OperationalError:
        # A full disk or a lock is no damage.
        return False
    except sqlite3.DatabaseError:
        return True
