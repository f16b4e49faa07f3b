"""A folder for a stage's unfinished work, kept for as long as that work stays valid."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flows import layout
from flows.fingerprints import fingerprint
from flows.params import Params


@contextmanager
def work_folder(
    stage: str, corpus: str, params: Params, settings: object, inputs: Sequence[Path]
) -> Iterator[Path]:
    """The same code, settings and input folders get the same folder. Success removes it."""
    digest = hashlib.sha256(repr((fingerprint(stage, params), settings)).encode())
    for path in (path for table in inputs for path in sorted(table.glob("[!.]*"))):
        digest.update(path.read_bytes())
    attempts = layout.local_folder() / "work" / f"{stage}-{corpus}"
    folder = attempts / digest.hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    shutil.rmtree(attempts)
