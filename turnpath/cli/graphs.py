"""The commands that build graph tables, and score graphs against public labels."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dialogcore.readers.options import ReadOptions
from pdc.graph.settings import GraphSettings
from turnpath.cli.options import AsJson, Workers, checked, print_counts, with_read_flags

app = typer.Typer()
Resolver = StrEnum("Resolver", ["ranker", "rules", "neural"])
Semantics = StrEnum("Semantics", ["compositional", "global", "full"])
Split = StrEnum("Split", ["test", "dev"])


@app.command()
@with_read_flags
def graphs(
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    out: Annotated[Path, Option(help="The folder for the tables.")],
    threshold: Annotated[float, Option(help="The least cosine that links.")] = (
        GraphSettings.threshold
    ),
    resolver: Annotated[Resolver, Option(case_sensitive=False)] = Resolver.ranker,
    spacy_model: str = GraphSettings.spacy_model,
    vectors: Annotated[str | None, Option(help="A word2vec or GloVe file.")] = None,
    max_ties: int = GraphSettings.max_ties,
    semantics: Annotated[Semantics, Option(case_sensitive=False)] = Semantics.compositional,
    global_threshold: float = GraphSettings.global_threshold,
    encoder: Annotated[str | None, Option(help="Compare sub-nodes in context, by this.")] = None,
    encoder_threshold: float = GraphSettings.encoder_threshold,
    min_confidence: Annotated[
        float, Option(help="Less certain pronouns stay unresolved.")
    ] = GraphSettings.min_confidence,
    max_relevant: Annotated[
        int, Option(help="Rows of `relevance` for each turn.")
    ] = GraphSettings.max_relevant,
    relevance_encoder: Annotated[
        str | None, Option(help="A sentence encoder for `relevance`.")
    ] = None,
    stop_words: Annotated[
        str | None,
        Option(help="Lemmas that make no sub-node, separated by commas. Default: the corpus's."),
    ] = None,
    max_links: Annotated[
        int | None, Option(help="The most links that a sub-node of a long dialogue keeps.")
    ] = GraphSettings.max_links,
    workers: Workers = None,
    *,
    reading: ReadOptions,
) -> None:
    """Build every table for some dialogue files. Each file's stem names its split."""
    from turnpath.api.graphs import write_graphs

    settings = checked(
        GraphSettings,
        spacy_model=spacy_model,
        resolver=resolver.value,
        vectors=vectors,
        threshold=threshold,
        max_ties=max_ties,
        semantics=semantics.value,
        global_threshold=global_threshold,
        encoder=encoder,
        encoder_threshold=encoder_threshold,
        min_confidence=min_confidence,
        max_relevant=max_relevant,
        relevance_encoder=relevance_encoder,
        stop_words=None if stop_words is None else tuple(stop_words.split(",")),
        max_links=max_links,
    )
    print_counts(write_graphs(files, out, settings, workers, reading))
    print(f"Tables: {out.absolute()} (pronouns resolved by: {settings.resolver})")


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
