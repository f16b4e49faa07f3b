"""Opening an input file, plain or gzipped, and the one place where its bytes become text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError

MAX_FILE_BYTES = 64 * 2**30
MAX_RECORD_CHARACTERS = 512 * 2**20
_NOT_UTF8 = "is not UTF-8 text. Save the file as UTF-8, or a spreadsheet as CSV UTF-8."


def plain_name(path: Path) -> Path:
    """Give the path as it would be if the file weren't gzipped."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open a file for reading, and unpack it on the way if it is gzipped."""
    try:
        _check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise TurnpathError(
            f"{path}: is a damaged or truncated gzip file ({error}). Copy or download it again."
        ) from None
    except OSError as error:
        raise TurnpathError(f"{path}: {error.strerror}. Give the path of a file.") from None


def read_lines(path: Path, piece: int | None = None) -> Iterator[str]:
    """Yield the lines of a UTF-8 file. One of over `piece` characters comes in several pieces."""
    number, size = 1, 0
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig") as text:
        try:
            while line := text.readline(piece or MAX_RECORD_CHARACTERS + 1):
                # UTF-16 with no mark is valid UTF-8, with a zero beside each letter.
                if "\0" in line:
                    raise TurnpathError(f"{path}: line {number}: {_NOT_UTF8}")
                check_record_size(path, number, len(line))
                _check_size(path, size := size + len(line))
                yield line
                number += line.endswith("\n")
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)
            raise TurnpathError(f"{path}: line {number}: {_NOT_UTF8}") from None


def check_record_size(path: Path, line: int, characters: int) -> None:
    if characters > MAX_RECORD_CHARACTERS:
        raise TurnpathError(
            f"{path}: line {line}: starts a line or JSON object of over the limit of "
            f"{MAX_RECORD_CHARACTERS:,} characters. Split it, or put each record on its own line."
        )


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TurnpathError(f"{path}: is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it.")
