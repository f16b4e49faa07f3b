"""The hidden folder in which `turnpath graphs` keeps its finished shards until it has published."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import dialogcore
import pdc.graph
from dialogcore.runtime.sources import package_version, source_identity
from dialogcore.storage.files import remove_drafts, remove_folder, write_json
from pdc.graph.settings import GraphSettings

_PREFIX = ".unfinished-"
_PACKAGES = ("coreferee", "coreferee-model-en", "gensim", "spacy", "thinc", "transformers")


@contextmanager
def work_folder(draft: Path, out: Path, settings: Mapping[str, GraphSettings]) -> Iterator[Path]:
    """Yield the folder of an earlier run of the same job, or else one with the turns in `draft`.

    The folder outlasts a failure if it has a finished shard. Success removes it.
    """
    work = out / (_PREFIX + _fingerprint(draft, settings))
    for other in set(out.glob(f"{_PREFIX}*")) - {work}:
        remove_folder(other)
    if work.exists():
        remove_drafts(work, "**/")
        remove_folder(draft)
    else:
        draft.rename(work)
    try:
        yield work
    except BaseException:
        if not any(work.glob("finished/*.json")):
            remove_folder(work)
        raise
    remove_folder(work)


def mark_finished(work: Path, shard: str, counts: Counter[str]) -> None:
    write_json(work / "finished" / f"{shard}.json", counts)


def finished_counts(work: Path, shard: str) -> Counter[str] | None:
    """Give what a shard's steps counted, or None if it is unfinished."""
    mark = work / "finished" / f"{shard}.json"
    return Counter(json.loads(mark.read_bytes())) if mark.exists() else None


def _fingerprint(turns: Path, settings: Mapping[str, GraphSettings]) -> str:
    """Digest the turns as they were read, each split's settings, the models and the code."""
    installed = [
        source_identity(name)
        for one in settings.values()
        for name in (one.spacy_model, one.vectors, one.encoder, one.relevance_encoder)
        if name
    ]
    versions = list(map(package_version, _PACKAGES))
    digest = hashlib.sha256(repr((sorted(settings.items()), sorted(installed), versions)).encode())
    for folder in (turns, *map(Path, (*dialogcore.__path__, *pdc.graph.__path__))):
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]
