"""The feature folders of params.yaml, as the `read-features` stages have listed them."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict

from dialogcore.storage.files import write_json
from dialogcore.storage.tables import read_table
from pdc.data.features import FeatureFile, Listing, Video, find_videos
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import AvsdParams


def write_listing(key: str, listing: Listing) -> None:
    write_json(layout.FEATURES / f"{key}.json", {v: asdict(file) for v, file in listing.items()})


def read_listing(key: str) -> Listing:
    listed = json.loads((layout.FEATURES / f"{key}.json").read_bytes())
    return {video: FeatureFile(**file) for video, file in listed.items()}


def split_videos(
    data: AvsdParams, splits: Iterable[str], widths: Mapping[str, int] | None = None
) -> dict[str, Video]:
    tables = (read_table(layout.TABLES / "avsd", "dialogues", split) for split in splits)
    videos = [video for table in tables for video in table["dialogue_id"].to_pylist()]
    folders = {key: (folder, read_listing(key)) for key, folder in data.features.items()}
    return find_videos(folders, videos, widths)
