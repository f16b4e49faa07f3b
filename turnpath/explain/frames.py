"""A few frames of each dialogue's video, as pictures that a page can hold."""

import base64
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from dialogcore.errors import TurnpathError, first_few
from pdc.video.files import videos_by_id

_FRAMES, _LONGEST_SIDE = 4, 240


def frames_by_id(videos: Sequence[Path], ids: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """Give the frames of those dialogues that have a video among these files and folders."""
    if not videos:
        return {}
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
