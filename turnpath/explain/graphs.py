"""The page of some dialogues' graphs, relevant turns and true paths."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import stop_words_of
from dialogcore.storage.schemas import GRAPH_TABLES, PAPER_TABLES
from dialogcore.storage.tables import graph_record
from dialogcore.transcripts import Transcript
from pdc.explanation.dialogues import Record, describe_dialogues
from pdc.explanation.relevant import add_relevant_turns
from pdc.graph.settings import GraphSettings
from turnpath.api.tables import build_tables, open_tables, require_turn
from turnpath.explain.frames import frames_by_id
from turnpath.explain.page import Page
from turnpath.explain.request import Request
from turnpath.explain.selection import Chosen

SORTS = {"-turns": "Most turns", "turns": "Fewest turns"}


def graphs_page(request: Request, counts: Counter[str]) -> Page:
    """Give the page of stored graphs, or of a file's, built with the default settings."""
    if request.is_tables_folder:
        stored = open_tables(request.source)
        chosen, record = request.choice.in_tables(stored), graph_record(request.source)
        has_relevance = (request.source / "relevance").is_dir()
        tables = chosen.rows(stored, GRAPH_TABLES if has_relevance else PAPER_TABLES)
    else:
        chosen, dialogues = request.read_dialogues(counts)
        settings = GraphSettings(stop_words=stop_words_of(request.source))
        record = asdict(settings)
        tables = built_tables(chosen, dialogues, settings)
    return page_of_tables(request, chosen, tables, record)


def built_tables(
    chosen: Chosen, dialogues: Sequence[Transcript], settings: GraphSettings
) -> dict[str, pa.Table]:
    return chosen.rows(build_tables(dialogues, chosen.split, settings), GRAPH_TABLES)


def page_of_tables(
    request: Request, chosen: Chosen, tables: Mapping[str, pa.Table], graph: dict[str, Any]
) -> Page:
    """Give the page of the chosen dialogues' tables, which were built with the settings `graph`."""
    records, warnings = describe_dialogues(tables), []
    _set_opening_turns(records, request, chosen)
    for name, frames in frames_by_id(request.videos, chosen.ids).items():
        records[name]["frames"] = frames
    try:
        add_relevant_turns(records, tables, GraphSettings.from_stored(graph))
    except TurnpathError as error:
        # Tables may come from another machine, without the word vectors that built them.
        warnings.append(f"Relevant turns are not shown, as their reasons need vectors. {error}")
    return Page("dialogue", chosen, records, SORTS, {"Graphs": graph}, warnings=warnings)


def _set_opening_turns(records: Mapping[str, Record], request: Request, chosen: Chosen) -> None:
    """A dialogue that was named, or else the first, must have the turn. Others may be shorter."""
    for name in request.choice.names or chosen.ids[:1]:
        require_turn(name, request.turn, len(records[name]["turns"]))
    for record in records.values():
        turns = record["turns"]
        last_asked = max((n for n, turn in enumerate(turns, 1) if turn["question"]), default=1)
        record["turn"] = min(request.turn or last_asked, len(turns))
