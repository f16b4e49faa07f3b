"""Word vectors as gensim KeyedVectors: converted once, then memory-mapped by every worker."""

import hashlib
import logging
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from hashlib import blake2b
from pathlib import Path

import numpy as np
from filelock import FileLock
from gensim.models import KeyedVectors
from gensim.utils import open as open_compressed
from platformdirs import user_cache_path

from dialogcore.errors import TurnpathError
from dialogcore.runtime.sources import source_identity
from dialogcore.storage.files import publish_folder, scratch_folder
from dialogcore.text.spacy_model import load_spacy

_Table = tuple[dict[str, int], np.ndarray]
_Loaded = tuple["WordRows | dict[str, int]", np.ndarray]
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_log = logging.getLogger(__name__)


@cache
def spacy_vectors(model: str, setting: str = "graph.spacy_model") -> KeyedVectors:
    return _mapped(model, partial(_read_spacy, setting=setting))


@cache
def file_vectors(path: str, setting: str = "graph.vectors") -> KeyedVectors:
    """Load a word2vec file, binary (`.bin`) or text, or a GloVe file. It may be gzipped."""
    if not Path(path).is_file():
        raise TurnpathError(f"{setting}: {path} is no file. Name a word2vec or GloVe file.")
    return _mapped(path, _read_file)


def find_vectors(source: str, setting: str, words: Sequence[str]) -> np.ndarray:
    """Give vectors [words, width] from a spaCy model or a file, with zeros for unknown words."""
    is_model = Path(source).is_dir() or (source.isidentifier() and not Path(source).exists())
    vectors = spacy_vectors(source, setting) if is_model else file_vectors(source, setting)
    found = np.zeros((len(words), vectors.vector_size), np.float32)
    for row, word in zip(found, words, strict=True):
        if spelling := next(
            filter(vectors.has_index_for, (word, word.title(), word.upper())), None
        ):
            row[:] = vectors[spelling]
    return found


def _mapped(source: str, read: Callable[[str], _Table]) -> KeyedVectors:
    name = f"word-vectors-{hashlib.sha256(source_identity(source).encode()).hexdigest()[:16]}"
    folder = user_cache_path("turnpath") / name
    # A whole cache needs no lock, so it serves from a read-only folder too.
    rows, matrix = _load_cache(folder) or _build_cache(folder, partial(read, source))
    vectors = KeyedVectors(matrix.shape[1])
    vectors.vectors, vectors.key_to_index = matrix, rows
    return vectors


def _load_cache(folder: Path) -> _Loaded | None:
    """Give the cached vectors, or None if they are missing or were cut short."""
    try:
        rows = WordRows(np.load(folder / "rows.npy", mmap_mode="r"))
        return rows, np.load(folder / "matrix.npy", mmap_mode="r")
    except (OSError, ValueError, EOFError):
        return None


def _build_cache(folder: Path, read: Callable[[], _Table]) -> _Loaded:
    table = None
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            # Another worker may have built it while this one waited.
            if cached := _load_cache(folder):
                return cached
            if folder.exists():
                _log.warning("The cached word vectors in %s are damaged. Rebuilding them.", folder)
            rows, matrix = table = read()
            with scratch_folder(folder.parent) as scratch:
                draft = scratch / "vectors"
                draft.mkdir()
                np.save(draft / "matrix.npy", matrix)
                np.save(draft / "rows.npy", to_array(rows))
                publish_folder(draft, folder)
        return _load_cache(folder) or table
    except OSError as error:
        _log.warning(
            "Word vectors can't be cached in %s (%s), so each process loads its own copy. Set "
            "XDG_CACHE_HOME to a writable folder.",
            folder.parent,
            error.strerror or error,
        )
        return table or read()


def _read_spacy(model: str, setting: str) -> _Table:
    vocab = load_spacy(model, setting=setting).vocab
    if not vocab.vectors.n_keys:
        raise TurnpathError(
            f"{setting}: '{model}' has no word vectors. Use en_core_web_lg, or name a word2vec or "
            f"GloVe file in {setting.partition('.')[0]}.vectors."
        )
    rows = {vocab.strings[key]: int(row) for key, row in vocab.vectors.key2row.items()}
    return rows, np.asarray(vocab.vectors.data)


def _read_file(path: str) -> _Table:
    try:
        with open_compressed(path, "rb") as file:
            if file.read(4) == _FASTTEXT_MAGIC:
                raise TurnpathError(
                    f"{path}: is a whole fastText model, not a word2vec file. Use the .vec file "
                    "that is published with it."
                )
        if ".bin" in Path(path.lower()).suffixes:
            # The word2vec tool cuts long words short, even in the middle of a character.
            vectors = KeyedVectors.load_word2vec_format(path, binary=True, unicode_errors="replace")
            return vectors.key_to_index, vectors.vectors
        return _read_text(path)
    except (ValueError, EOFError, OSError, zlib.error) as error:
        raise TurnpathError(
            f"{path}: not a whole word2vec or GloVe file ({error}). Download it again; a binary "
            "file's name must end in .bin or .bin.gz."
        ) from None


def _read_text(path: str) -> _Table:
    """Read a text file of vectors. gensim's reader stops at GloVe's words that hold spaces."""
    rows: dict[str, int] = {}
    matrix: list[np.ndarray] = []
    promised = width = None
    with open_compressed(path, "r", encoding="utf-8-sig", errors="replace") as lines:
        # Bytes split at ASCII white space alone, and a word may be any other, such as U+0085.
        for number, line in enumerate(map(str.encode, lines), start=1):
            if not line.strip():
                continue
            if width is None:
                fields = line.split()
                if len(fields) == 2 and all(field.isdigit() for field in fields):
                    promised, width = map(int, fields)
                    continue
                width = len(fields) - 1
            word, *values = line.rstrip().rsplit(maxsplit=width)
            if line[:1].isspace() and len(values) == width - 1:
                word, values = line[:1], [word, *values]
            if not values or len(values) != width:
                raise ValueError(f"line {number} has {len(values)} numbers after its word")
            rows.setdefault(word.decode(), len(matrix))
            matrix.append(np.array(values, dtype=np.float32))
    if promised not in (None, len(matrix)):
        raise ValueError(f"its first line promises {promised} words, but it has {len(matrix)}")
    return rows, np.stack(matrix)


def to_array(rows: Mapping[str, int]) -> np.ndarray:
    """Give [2, words]: the words' 64-bit hashes in order, and their rows."""
    array = np.array([list(map(_hash, rows)), list(rows.values())], np.int64)
    return np.ascontiguousarray(array[:, array[0].argsort()])


class WordRows:
    """Gives each word's row, with as much of a dict's interface as `KeyedVectors` needs.

    Workers share its array by memory-mapping. A dict of spaCy's 343,000 words would cost each of
    them most of a second and 50 MiB.
    """

    def __init__(self, array: np.ndarray) -> None:
        self._hashes, self._rows = np.asarray(array)
        self._find = lru_cache(maxsize=50_000)(self._search)

    def _search(self, word: str) -> int | None:
        at = self._hashes.searchsorted(key := _hash(word))
        return int(self._rows[at]) if at < len(self._hashes) and self._hashes[at] == key else None

    def get(self, word: str, default: int | None = None) -> int | None:
        return default if (row := self._find(word)) is None else row

    def __contains__(self, word: str) -> bool:
        return self._find(word) is not None

    def __getitem__(self, word: str) -> int:
        if (row := self._find(word)) is None:
            raise KeyError(word)
        return row


def _hash(word: str) -> int:
    digest = blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
