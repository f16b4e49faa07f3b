"""The page of some dialogues' graphs, relevant turns, true paths and video frames."""

import base64
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dialogcore.errors import TurnpathError, first_few
from dialogcore.storage.schemas import GRAPH_TABLES, PAPER_TABLES
from dialogcore.storage.tables import graph_record
from dialogcore.transcripts import Transcript
from pdc.explanation.dialogues import (
    Record,
    add_other_paths,
    add_relevant_turns,
    describe_dialogues,
)
from pdc.graph.settings import GraphSettings
from pdc.video.files import videos_by_id
from turnpath.api.graphs import settings_for
from turnpath.api.tables import build_tables, open_tables, require_turn
from turnpath.explain.page import Page
from turnpath.explain.request import Request, Selection

SORTS = {"-turns": "Most turns", "turns": "Fewest turns"}
_FRAMES, _LONGEST_SIDE = 4, 240


def graphs_page(request: Request, counts: Counter[str]) -> Page:
    """Give the page of stored graphs, or of a file's, built with the default settings."""
    if request.is_tables_folder:
        stored = open_tables(request.source)
        selection, record = request.selector.select_stored(stored), graph_record(request.source)
        has_relevance = (request.source / "relevance").is_dir()
        tables = selection.rows(stored, GRAPH_TABLES if has_relevance else PAPER_TABLES)
    else:
        selection, dialogues = request.read_dialogues(counts)
        settings = settings_for(request.source, GraphSettings())
        record = asdict(settings)
        tables = built_tables(selection, dialogues, settings)
    return page_of_tables(request, selection, tables, record, counts)


def built_tables(
    selection: Selection, dialogues: Sequence[Transcript], settings: GraphSettings
) -> dict[str, pa.Table]:
    return selection.rows(build_tables(dialogues, selection.split, settings), GRAPH_TABLES)


def page_of_tables(
    request: Request,
    selection: Selection,
    tables: Mapping[str, pa.Table],
    graph: dict[str, Any],
    counts: Counter[str],
) -> Page:
    """Give the page of the chosen dialogues' tables, which were built with the settings `graph`."""
    records, warnings = describe_dialogues(tables), []
    _set_opening_turns(records, request, selection)
    facts = {}
    if request.videos:
        frames = _frames_by_id(request.videos, selection.ids)
        for name, record in records.items():
            record["frames"] = frames.get(name, [])
        without = sum(not record["frames"] for record in records.values())
        counts["dialogues_without_a_video"] = without
        facts["without a video"] = f"{without:,} of {len(records):,}"
    settings = GraphSettings.from_stored(graph)
    for record in records.values():
        record["coverage"] = settings.coverage
    try:
        add_other_paths(records, tables, settings)
        add_relevant_turns(records, tables, settings)
    except TurnpathError as error:
        # Tables may come from another machine, without the word vectors that built them.
        warnings.append(f"Relevant turns are not shown, as their reasons need vectors. {error}")
    return Page("dialogue", selection, records, SORTS, {"Graphs": graph}, facts, warnings=warnings)


def _set_opening_turns(
    records: Mapping[str, Record], request: Request, selection: Selection
) -> None:
    """Set the turn at which each record opens. Named dialogues, or the first, must have it."""
    for name in request.selector.names or selection.ids[:1]:
        require_turn(name, request.turn, len(records[name]["turns"]))
    for record in records.values():
        turns = record["turns"]
        last_asked = max((n for n, turn in enumerate(turns, 1) if turn["question"]), default=1)
        record["turn"] = min(request.turn or last_asked, len(turns))


def _frames_by_id(videos: Sequence[Path], ids: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """Give the frames of those dialogues that have a video among these files and folders."""
    # This needs the `video` extra.
    from pdc.video.frames import thumbnails

    files = videos_by_id(videos)
    if files.keys().isdisjoint(ids):
        raise TurnpathError(
            f"--video {videos[0]}: no video is named after a dialogue of the page. Give each the "
            f"name of its dialogue's id, such as {first_few(ids)}."
        )
    return {
        name: [
            {"seconds": round(seconds, 1), "picture": _data_url(pixels)}
            for seconds, pixels in thumbnails(files[name], _FRAMES, _LONGEST_SIDE)
        ]
        for name in ids
        if name in files
    }


def _data_url(pixels: np.ndarray) -> str:
    from PIL import Image

    Image.fromarray(pixels).save(jpeg := BytesIO(), "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
