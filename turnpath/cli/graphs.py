"""The commands that build graph tables, and score graphs against public labels."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from pdc.graph.settings import GraphSettings
from turnpath.cli.options import (
    AsJson,
    Plugins,
    Reading,
    Workers,
    print_counts,
    with_settings_flags,
)

app = typer.Typer()
Split = Literal["test", "dev"]


@app.command()
@with_settings_flags
def graphs(
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    out: Annotated[Path, Option(help="The folder for the tables.")],
    settings: GraphSettings,
    workers: Workers = None,
    *,
    reading: Reading,
    plugins: Plugins = None,
) -> None:
    """Build every table for some dialogue files. Each file's stem names its split."""
    from turnpath.api.graphs import write_graphs

    print_counts(write_graphs(files, out, settings, workers, reading))
    print(f"Tables: {out.absolute()} (pronouns resolved by: {settings.resolver})")


@app.command()
def search(
    tables: Annotated[Path, Argument(help="A tables folder.")],
    question: str,
    k: Annotated[int, Option("--k", "-k", min=1, max=1000, help="How many turns.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find the turns of a whole corpus that best fit a question, and say why."""
    from dialogcore.text.spacy_model import import_spacy_without_torch

    import_spacy_without_torch()
    from pdc.relevance.corpus import describe_hits, search_corpus

    hits = search_corpus(tables, question, k)
    print(json.dumps({"question": question, "results": hits}) if as_json else describe_hits(hits))


@app.command()
def evaluate_graphs(
    folder: Annotated[
        Path, Argument(help="It holds some of VisPro, LoCoMo, BEAM, QMSum, Molweni and CAsT.")
    ],
    split: Annotated[Split, Option(help="The models are fitted to `dev`.")] = "test",
    encoder: Annotated[str, Option(help="The sentence encoder to compare, or ''.")] = (
        "sentence-transformers/all-MiniLM-L6-v2"
    ),
    reranker: Annotated[
        str | None, Option(help="A cross-encoder to compare on the long conversations.")
    ] = None,
    reader: Annotated[
        str | None, Option(help="Also answer LoCoMo with this, such as google/flan-t5-small.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score pronouns, relevance and true paths against public labels, beside simple rules."""
    from turnpath.api import evaluation

    figures = evaluation.evaluate_graphs(folder, split, encoder, reader, reranker)
    print(json.dumps(figures) if as_json else evaluation.as_markdown(figures))
