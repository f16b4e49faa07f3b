"""Options and output that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Option

from dialogcore.errors import TurnpathError

Workers = Annotated[int | None, Option(min=1, help="Worker processes. Default: one for each core.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Features = Annotated[
    Path | None, Option(help="The folder of the feature folders. Default: that of the dialogues.")
]
NoVideo = Annotated[bool, Option("--no-video", help="Answer from the text alone.")]
Config = TypeVar("Config")


def print_counts(counts: Mapping[str, int]) -> None:
    for name, count in counts.items():
        if count:
            # A user's own names may follow the colon.
            words, colon, given = name.partition(":")
            print(f"{count:>10,}  {words.replace('_', ' ')}{colon}{given}")


def checked(config: Callable[..., Config], **options: Any) -> Config:
    try:
        return config(**options)
    except ValueError as error:
        raise TurnpathError(f"--{str(error).replace('_', '-', 1)}.") from None
