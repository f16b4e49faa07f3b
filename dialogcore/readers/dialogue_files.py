"""Reading a file of dialogues in any of the forms that its name's ending may stand for."""

from collections import Counter
from pathlib import Path

from dialogcore.errors import TurnpathError
from dialogcore.readers import avsd
from dialogcore.readers.chat import read_chats
from dialogcore.readers.json_input import json_lines
from dialogcore.readers.options import ReadOptions
from dialogcore.readers.rows import gather_rows
from dialogcore.readers.sheets import Sheet, read_csv, read_parquet
from dialogcore.transcripts import Transcript


def stop_words_of(path: Path) -> tuple[str, ...]:
    """Give the nouns that a file's corpus leaves out of its graphs by default."""
    return avsd.STOP_WORDS if path.suffix.lower() == ".json" else ()


def read_dialogue_file(
    path: Path, counts: Counter[str], options: ReadOptions | None = None
) -> list[Transcript]:
    """`counts` gets what was left out or read in a way that the user may not expect."""
    match path.suffix.lower():
        case ".json":
            dialogues = avsd.read_dialogues(path)
        case ".jsonl" | ".ndjson":
            dialogues = read_chats(path, json_lines(path), counts)
        case ".csv" | ".tsv" | ".txt":
            dialogues = _from_sheet(path, read_csv(path), counts)
        case ".parquet" | ".pq":
            dialogues = _from_sheet(path, read_parquet(path), counts)
        case _:
            raise TurnpathError(
                f"{path}: its name doesn't say which form it has. End it in .json for AVSD, .jsonl "
                "for chats, .csv or .parquet. Save a spreadsheet as CSV UTF-8."
            )
    if not dialogues:
        raise TurnpathError(f"{path}: has no dialogues. Copy or save it again.")
    return dialogues


def _from_sheet(path: Path, sheet: Sheet, counts: Counter[str]) -> list[Transcript]:
    if sheet.unread:
        counts[f"columns_not_read: {', '.join(sheet.unread)}"] = len(sheet.unread)
    if "messages" in sheet.columns:
        return read_chats(path, sheet.rows, counts)
    return gather_rows(path, sheet, counts)
