"""Reading dialogues from a file or folder in any of the known formats, told apart by content."""

from collections import Counter
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.readers import (
    avsd,
    chat,
    chatgpt,
    claude,
    convokit,
    open_assistant,
    rows,
    schema_guided,
)
from dialogcore.readers.common.files import plain_name
from dialogcore.readers.common.opening import open_records
from dialogcore.readers.common.pairing import Transcripts
from dialogcore.readers.common.source import Source
from dialogcore.readers.options import ReadOptions
from dialogcore.text.stop_words import AVSD_STOP_WORDS
from dialogcore.transcripts import Transcript

# Each has `matches(source)` and `read(source)`. The first match reads, so general ones come last.
FORMATS = (avsd, convokit, open_assistant, schema_guided, chatgpt, claude, chat, rows)


def stream_dialogue_file(
    path: Path, counts: Counter[str], options: ReadOptions | None = None
) -> Transcripts:
    """Check a whole file, and give its dialogues from a copy on disk, in the file's order.

    `counts` gets what was left out or changed.
    """
    source = Source(path, options or ReadOptions(), counts)
    if not path.is_dir():
        open_records(source)
    elif not is_corpus_folder(path):
        raise TurnpathError(
            f"{path}: is a folder, and has no utterances.jsonl as a ConvoKit corpus does. Name "
            "the dialogue files in it."
        )
    reader = next((reader for reader in FORMATS if reader.matches(source)), None)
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
    return convokit.utterances_file(path) is not None


def split_name(path: Path) -> str:
    """Give the split that a path stands for: a file's stem without .gz, or a folder's name."""
    if path.is_dir():
        return path.name if path.name not in ("", "..") else path.resolve().name
    return plain_name(path).stem


def stop_words_of(path: Path) -> tuple[str, ...]:
    """Give the nouns that a file's corpus leaves out of its graphs by default."""
    try:
        open_records(source := Source(path, ReadOptions(skip_bad_records=True), Counter()))
    except TurnpathError:
        # Reading the file will say what is wrong with it.
        return ()
    return AVSD_STOP_WORDS if avsd.matches(source) else ()
