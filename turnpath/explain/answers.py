"""The page of graphs, with a PDC model's own path and answer at each turn."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from pdc.config import SearchConfig
from pdc.explanation.mistakes import (
    TURN_SORTS,
    add_mistakes,
    dialogue_sorts,
    metric_of,
    mistake_titles,
)
from pdc.explanation.predictions import add_predictions
from pdc.graph.settings import GraphSettings
from pdc.model.folder import SavedModel, load_model
from pdc.video.files import videos_by_id
from turnpath.api.graphs import settings_for
from turnpath.api.videos import IN_EXPLAIN, VideoSource, encode_videos
from turnpath.explain.graphs import built_tables, page_of_tables
from turnpath.explain.page import Page
from turnpath.explain.request import Request


def answers_page(request: Request, folder: Path, counts: Counter[str]) -> Page:
    """Give the page of the model in `folder`. `counts` gets what was not read or not answered."""
    (selection, dialogues), model = request.read_dialogues(counts), load_model(folder)
    inputs = encode_videos(model, dialogues, _video_source(request, model, selection.ids))
    counts["captions_generated"] = len(inputs.descriptions)
    # Stored graphs may have other settings than those that the model was trained with.
    # A model that reads no graph has none, and gets the file's defaults.
    graph = model.graph or asdict(settings_for(request.source, GraphSettings()))
    settings = GraphSettings.from_stored(graph)
    tables = built_tables(selection, inputs.dialogues, settings)
    page = page_of_tables(request, selection, tables, graph, counts)
    for name, description in inputs.descriptions.items():
        page.records[name]["captions"].pop("caption", None)
        page.records[name]["captions"]["generated caption"] = description.caption
    metric = metric_of(model)
    counts["turns_not_answered"] = add_predictions(page.records, tables, model, inputs.features)
    add_mistakes(page.records, tables, settings, metric)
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
        "Search": asdict(SearchConfig(max_words=model.network.answer_limit)),
        "Training": model.training,
    }
    has_paths = model.network.config.has_paths
    by_dialogue = dialogue_sorts(metric, has_paths) | page.sorts if len(selection.ids) > 1 else {}
    return replace(
        page,
        facts=facts | dict(page.facts),
        settings=groups | page.settings,
        sorts=TURN_SORTS | by_dialogue,
        mistakes=mistake_titles(metric, has_paths),
        metric=metric.name,
    )


def _video_source(request: Request, model: SavedModel, ids: Sequence[str]) -> VideoSource:
    """Choose what the model reads. `--video` also gives frames, so it may lack some dialogues."""
    if request.no_video:
        return VideoSource()
    named = videos_by_id(request.videos)
    files = named if named.keys() >= set(ids) else None
    is_computable = files and model.feature_settings
    features = request.features or (None if is_computable else request.source.parent)
    return VideoSource(features, files, request.describing, IN_EXPLAIN)


def _video_fact(model: SavedModel, no_video: bool) -> str:
    streams = ", ".join(model.network.video_widths)
    if no_video:
        return f"left out by --no-video{f', though trained with {streams}' if streams else ''}"
    return streams or "none, as trained"
