"""The command that writes an HTML page about some dialogues."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from turnpath.cli.options import (
    Features,
    NoVideo,
    Plugins,
    Reading,
    print_counts,
    with_settings_flags,
)

app = typer.Typer()


@app.command()
@with_settings_flags
def explain(
    source: Annotated[Path, Argument(help="A tables folder, or a dialogue or NOESIS file.")],
    out: Annotated[Path, Option(help="The HTML page to write.")],
    model: Annotated[Path | None, Option(help="A PDC or STM model. Default: none.")] = None,
    dialogue: Annotated[
        list[str] | None, Option(help="A dialogue's or example's id. Repeat it for more.")
    ] = None,
    first: Annotated[
        int | None, Option(min=1, help="Show this many dialogues. Default: up to 200.")
    ] = None,
    split: Annotated[str | None, Option(help="Of a tables folder.")] = None,
    turn: Annotated[
        int | None, Option(min=1, help="The turn to open at. Default: the last.")
    ] = None,
    answers: Annotated[Path | None, Option(help="For STM: the test set's answers.")] = None,
    features: Features = None,
    video: Annotated[
        list[Path] | None, Option(help="A video named after its dialogue, or a folder of them.")
    ] = None,
    no_video: NoVideo = False,
    *,
    reading: Reading,
    plugins: Plugins = None,
) -> None:
    """Write one offline page to explore dialogues' graphs, PDC's answers or STM's heat maps."""
    from turnpath.explain import explain_dialogues
    from turnpath.explain.request import Request, Selector

    selector = Selector(dialogue or (), split, first)
    request = Request(
        source, model, selector, turn, answers, features, video or (), no_video, reading
    )
    print_counts(explain_dialogues(request, out))
    print(f"Page: {out.absolute()}")
