"""The page of graphs, with a PDC model's own path and answer at each turn."""

from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from pdc.config import SearchConfig
from pdc.explanation.predictions import MISTAKES, SORTS, add_mistakes, add_predictions
from pdc.graph.settings import GraphSettings
from pdc.model.folder import SavedModel, load_model
from turnpath.api.graphs import settings_for
from turnpath.api.videos import IN_EXPLAIN, VideoSource, encode_videos
from turnpath.explain.graphs import built_tables, page_of_tables
from turnpath.explain.page import Page
from turnpath.explain.request import Request


def answers_page(request: Request, folder: Path, counts: Counter[str]) -> Page:
    """Give the page of the model in `folder`. `counts` gets what was not read or not answered."""
    (selection, dialogues), model = request.read_dialogues(counts), load_model(folder)
    features = None if request.no_video else request.features or request.source.parent
    videos = encode_videos(model, dialogues, VideoSource(features, advice=IN_EXPLAIN)).features
    # Stored graphs may have other settings than those that the model was trained with.
    # A model that reads no graph has none, and gets the file's defaults.
    graph = model.graph or asdict(settings_for(request.source, GraphSettings()))
    settings = GraphSettings.from_stored(graph)
    tables = built_tables(selection, dialogues, settings)
    page = page_of_tables(request, selection, tables, graph)
    counts["turns_not_answered"] = add_predictions(page.records, tables, model, videos)
    add_mistakes(page.records, tables, settings)
    counts["dialogues_read_only_in_part"] = sum(
        "cut" in record["mistakes"] for record in page.records.values()
    )
    facts = {
        "model": f"PDC, {model.network.decoder.description}",
        "captions": model.network.config.captions.replace("_", " "),
        "video": _video_fact(model, request.no_video),
    }
    groups = {
        "Model": asdict(model.network.config),
        "Search": asdict(SearchConfig()),
        "Training": model.training,
    }
    return replace(
        page,
        facts=facts,
        settings=groups | page.settings,
        sorts=SORTS | page.sorts,
        mistakes=MISTAKES,
    )


def _video_fact(model: SavedModel, no_video: bool) -> str:
    streams = ", ".join(model.network.video_widths)
    if no_video:
        return f"left out by --no-video{f', though trained with {streams}' if streams else ''}"
    return streams or "none, as trained"
