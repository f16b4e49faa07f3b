"""The command that writes an HTML page about some dialogues."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dialogcore.readers.options import ReadOptions
from turnpath.cli.options import Features, NoVideo, print_counts, with_read_flags

app = typer.Typer()


@app.command()
@with_read_flags
def explain(
    source: Annotated[Path, Argument(help="A tables folder, or a dialogue or NOESIS file.")],
    out: Annotated[Path, Option(help="The HTML page to write.")],
    model: Annotated[Path | None, Option(help="A PDC or STM model. Default: none.")] = None,
    dialogue: Annotated[
        list[str] | None, Option(help="A dialogue's or example's id. Repeat it for more.")
    ] = None,
    split: Annotated[str | None, Option(help="Of a tables folder.")] = None,
    turn: Annotated[int | None, Option(min=1, help="Default: the last.")] = None,
    answers: Annotated[Path | None, Option(help="For STM: the test set's answers.")] = None,
    features: Features = None,
    no_video: NoVideo = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write one offline page: a dialogue's graph and paths, PDC's answer, or STM's heat maps."""
    from turnpath.commands.explain import explain_dialogues

    videos = None if no_video else features or source.parent
    names = dialogue or []
    counts = explain_dialogues(source, out, model, names, split, turn, answers, videos, reading)
    print_counts(counts)
    print(f"Page: {out.absolute()}")
