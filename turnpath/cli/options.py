"""Options and output that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Option

from dialogcore.errors import TurnpathError
from dialogcore.readers.options import ReadOptions
from dialogcore.reports.counts import describe_counts

Workers = Annotated[int | None, Option(min=1, help="Worker processes. Default: one for each core.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Features = Annotated[
    Path | None, Option(help="The folder of the feature folders. Default: that of the dialogues.")
]
NoVideo = Annotated[bool, Option("--no-video", help="Answer from the text alone.")]
Config = TypeVar("Config")


def _field(holds: str) -> Any:
    return Annotated[
        str | None, Option(help=f"The field that holds {holds}.", rich_help_panel=_READING)
    ]


def _roles(verb: str) -> Any:
    return Annotated[
        str | None,
        Option(help=f"The roles that {verb}, separated by commas.", rich_help_panel=_READING),
    ]


_READING = "Reading dialogue files"
_READ_FLAGS = {
    "id_field": _field("a dialogue's id"),
    "text_field": _field("a message's text"),
    "speaker_field": _field("a message's speaker or role"),
    "order_field": _field("a message's place in its dialogue"),
    "messages_field": _field("a dialogue's list of messages"),
    "answer_field": _field("the answer, in a record that also holds its question"),
    "asking_roles": _roles("ask"),
    "answering_roles": _roles("answer"),
    "skip_bad_records": Annotated[
        bool,
        Option("--skip-bad-records", help="Skip and count bad records.", rich_help_panel=_READING),
    ],
}


def with_read_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each of the `ReadOptions`, which it takes as `reading`."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _READ_FLAGS}
        for name in ("asking_roles", "answering_roles"):
            flags[name] = tuple(filter(None, map(str.strip, (flags[name] or "").split(","))))
        command(**arguments, reading=ReadOptions(**flags))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            annotation=kind,
            default=False if name == "skip_bad_records" else None,
        )
        for name, kind in _READ_FLAGS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | _READ_FLAGS
    return run


def print_counts(counts: Mapping[str, int]) -> None:
    for line in describe_counts(counts):
        print(line)


def checked(config: Callable[..., Config], **options: Any) -> Config:
    try:
        return config(**options)
    except ValueError as error:
        raise TurnpathError(f"--{str(error).replace('_', '-', 1)}.") from None
