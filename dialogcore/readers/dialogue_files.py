"""Reading dialogues from a file or folder in any of the known formats, told apart by content."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.plugins import READERS
from dialogcore.readers import avsd, beam, convokit, qmsum
from dialogcore.readers.common.files import plain_name
from dialogcore.readers.common.opening import open_records
from dialogcore.readers.common.pairing import Transcripts
from dialogcore.readers.common.source import Entries, Source
from dialogcore.readers.options import ReadOptions
from dialogcore.transcripts import Transcript

# Each has `matches(source)` and `read(source)`. The first match reads, so general ones come last.
READERS.add_own(
    avsd="dialogcore.readers.avsd",
    convokit="dialogcore.readers.convokit",
    locomo="dialogcore.readers.locomo",
    beam="dialogcore.readers.beam",
    qmsum="dialogcore.readers.qmsum",
    open_assistant="dialogcore.readers.open_assistant",
    schema_guided="dialogcore.readers.schema_guided",
    chatgpt="dialogcore.readers.chatgpt",
    claude="dialogcore.readers.claude",
    chat="dialogcore.readers.chat",
    rows="dialogcore.readers.rows",
)


def stream_dialogue_file(
    path: Path, counts: Counter[str], options: ReadOptions | None = None
) -> Transcripts:
    """Check a whole file, and give its dialogues from a copy on disk, in the file's order.

    `counts` gets what was left out or changed.
    """
    source = Source(path, options or ReadOptions(), counts)
    if found := _plugin_records(path):
        try:
            open_records(source, found[1])
            return _read(source)
        except TurnpathError as error:
            raise READERS.refusal(found[0], f"gave wrong records for {error}") from None
    if not path.is_dir():
        open_records(source)
    elif not _is_known_folder(path):
        raise TurnpathError(
            f"{path}: is a folder, and has no utterances.jsonl as a ConvoKit corpus does, no BEAM "
            "chats and no QMSum meetings. Name the dialogue files in it."
        )
    return _read(source)


def _plugin_records(path: Path) -> tuple[str, Entries] | None:
    """Give the name and the records of the first plug-in that has any for this path."""
    for name, reader in sorted(READERS.plugins().items()) if path.exists() else ():
        given = reader(path)
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable | None):
            raise READERS.refusal(name, f"gave {type(given).__name__}, but must yield records.")
        records = ((f"record {number}", one) for number, one in enumerate(given or (), start=1))
        for first in records:
            return name, chain([first], records)
    return None


def _read(source: Source) -> Transcripts:
    path, formats = source.path, (READERS[name] for name in READERS.own)
    reader = next((reader for reader in formats if reader.matches(source)), None)
    if dialogues := Transcripts(reader.read(source) if reader else (), source):
        return dialogues
    if source.first_fault:
        raise TurnpathError(f"{path}: has only bad records. The first is {source.first_fault}")
    raise TurnpathError(f"{path}: has no dialogues. Copy or save it again.")


def read_dialogue_file(
    path: Path, counts: Counter[str], options: ReadOptions | None = None
) -> list[Transcript]:
    """Give all of a file's dialogues in memory."""
    return list(stream_dialogue_file(path, counts, options))


def is_corpus_folder(path: Path) -> bool:
    """Tell whether a path is a folder that `read_dialogue_file` reads."""
    return path.is_dir() and (_is_known_folder(path) or bool(_plugin_records(path)))


def _is_known_folder(path: Path) -> bool:
    return bool(convokit.utterances_file(path)) or beam.is_folder(path) or qmsum.is_folder(path)


def split_name(path: Path) -> str:
    """Give the split that a path stands for: a file's stem without .gz, or a folder's name."""
    if path.is_dir():
        return path.name if path.name not in ("", "..") else path.resolve().name
    return plain_name(path).stem


def is_avsd(path: Path) -> bool:
    """Tell whether a file is AVSD's, whose graphs have defaults of their own."""
    try:
        open_records(source := Source(path, ReadOptions(skip_bad_records=True), Counter()))
    except TurnpathError:
        # Reading the file will say what is wrong with it.
        return False
    return avsd.matches(source)
