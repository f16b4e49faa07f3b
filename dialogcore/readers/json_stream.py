"""Reading a JSON array one item at a time, from a plain or compressed file of any size."""

import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import ijson
import smart_open

from dialogcore.errors import TurnpathError
from dialogcore.readers.json_input import RecordT, validate


def stream_records(path: Path, form: type[RecordT], expected: str) -> Iterator[RecordT]:
    """`expected` describes a good file, to tell the user what to aim for."""
    for position, item in enumerate(_items(path, expected)):
        yield validate(path, item, form, expected, f"[{position}]")


class _Object(dict[str, Any]):
    """ijson would let a repeated key replace the first without a word."""

    def __setitem__(self, key: str, value: Any) -> None:
        if key in self:
            raise KeyError(key)
        dict.__setitem__(self, key, value)


def _items(path: Path, expected: str) -> Iterator[Any]:
    count = 0
    try:
        # An absolute path can't be taken for a URL.
        with smart_open.open(path.absolute(), encoding="utf-8-sig") as text:
            chunks = iter(lambda: text.read(2**14).encode(), b"")
            events = ijson.parse(ijson.from_iter(chunks), use_float=True)
            first = next(events)
            if first[1] != "start_array":
                raise TurnpathError(f"{path}: top level: is no JSON array. Expected {expected}.")
            for item in ijson.items(chain([first], events), "item", map_type=_Object):
                yield item
                count += 1
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise TurnpathError(f"{path}: {error.strerror}. Give the path of a JSON file.") from None
    except UnicodeError:
        raise TurnpathError(
            f"{path}: is not UTF-8 text, at or after [{count}]. Save it as UTF-8 JSON. If it is "
            "gzipped, end its name in .gz."
        ) from None
    except KeyError as error:
        raise TurnpathError(
            f"{path}: [{count}]: the key {error} stands twice in one object. Keep one."
        ) from None
    except (ijson.JSONError, EOFError, OSError, zlib.error) as error:
        cause = str(error).strip().splitlines()[0]
        if isinstance(error, EOFError) or "premature EOF" in cause:
            cause = "it breaks off, so it looks empty or truncated. Copy or download it again"
        else:
            cause = f"can't be read as one JSON array ({cause}). Correct it there"
        raise TurnpathError(f"{path}: [{count}]: {cause}.") from None
    if not count:
        raise TurnpathError(f"{path}: the array is empty. Expected {expected}.")
