"""The command that scores pronouns and relevance against public labels."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from turnpath.cli.options import AsJson

app = typer.Typer()
Split = StrEnum("Split", ["test", "dev"])


@app.command()
def evaluate_graphs(
    folder: Annotated[Path, Argument(help="It holds VisPro, LoCoMo, Molweni and CAsT 2020.")],
    split: Annotated[Split, Option(help="The models are fitted to `dev`.")] = Split.test,
    encoder: Annotated[str, Option(help="The sentence encoder to compare.")] = (
        "sentence-transformers/all-MiniLM-L6-v2"
    ),
    reader: Annotated[
        str | None, Option(help="Also answer LoCoMo with this, such as google/flan-t5-small.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score pronouns and relevance against public labels, beside simple rules."""
    from turnpath.api import evaluation

    figures = evaluation.evaluate_graphs(folder, split.value, encoder, reader)
    print(json.dumps(figures) if as_json else evaluation.as_markdown(figures))
