"""subnodes -> links, edges: similar sub-nodes of different turns, and the turns they join."""

from collections import Counter

import numpy as np
import polars as pl
from gensim.models import KeyedVectors

from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.text.vectors import file_vectors, spacy_vectors
from pdc.graph.global_graph import link_turns
from pdc.graph.settings import SIMILARITY_DECIMALS, GraphSettings, StepResult

_USED = ("vectors", "threshold", "global_threshold", "encoder", "encoder_threshold")


def link_subnodes(
    turns: pl.DataFrame, tokens: pl.DataFrame, subnodes: pl.DataFrame, settings: GraphSettings
) -> StepResult:
    used = {name: getattr(settings, name) for name in _USED}
    if settings.semantics == "global":
        tables = link_turns(subnodes, _word_vectors(settings), settings.global_threshold)
        return StepResult(tables, settings=used)
    lemmas, phrases = np.unique(subnodes["lemma"].to_numpy(), return_inverse=True)
    if settings.encoder:
        # It brings in torch, which takes seconds to load.
        from pdc.graph.contextual import contextual_directions

        directions = contextual_directions(subnodes, tokens, settings.encoder)
    else:
        directions = _directions(lemmas.tolist(), _word_vectors(settings))[phrases]
    threshold = settings.encoder_threshold if settings.encoder else settings.threshold
    sources, targets, similarities = _similar_rows(subnodes, phrases, directions, threshold)
    later, earlier = subnodes[sources], subnodes[targets]
    links = later.select(
        *DIALOGUE_KEY,
        source_subnode="subnode",
        target_subnode=earlier["subnode"],
        similarity=pl.Series(similarities),
        source_turn="turn",
        source_role="role",
        target_turn=earlier["turn"],
    )
    edges = _every_pair(turns) if settings.semantics == "full" else _edges(links)
    counts = Counter(subnodes_without_vector=int((~directions.any(axis=1)).sum()))
    return StepResult({"links": links.to_arrow(), "edges": edges.to_arrow()}, counts, used)


def _word_vectors(settings: GraphSettings) -> KeyedVectors:
    return (
        file_vectors(settings.vectors) if settings.vectors else spacy_vectors(settings.spacy_model)
    )


def _directions(lemmas: list[str], vectors: KeyedVectors) -> np.ndarray:
    """The unit mean word vector of each phrase, or zeros if it has none."""
    directions = np.zeros((len(lemmas), vectors.vector_size))
    for row, lemma in enumerate(lemmas):
        words = lemma.split()
        # Without its last word, the head, "red zorblat" would be just "red".
        if words[-1] in vectors:
            directions[row] = vectors.get_mean_vector(words, pre_normalize=False)
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    return np.divide(directions, lengths, out=directions, where=lengths > 0)


def _similar_rows(
    subnodes: pl.DataFrame, phrases: np.ndarray, directions: np.ndarray, threshold: float
) -> list[np.ndarray]:
    """Row numbers and similarity of each pair. A turn is compared with the rows before it."""
    turns = (
        subnodes.with_row_index("row")
        .with_columns(first=pl.col("row").min().over(DIALOGUE_KEY))
        .group_by("first", "turn", maintain_order=True)
        .agg(start=pl.col("row").min(), end=pl.col("row").max() + 1)
    )
    found = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for first, _, start, end in turns.iter_rows():
        now, before = phrases[start:end], phrases[first:start]
        cosines = (directions[start:end] @ directions[first:start].T).round(SIMILARITY_DECIMALS)
        cosines[now[:, None] == before] = 1.0
        sources, targets = np.nonzero((cosines >= threshold) & (cosines > 0))
        found.append((sources + start, targets + first, cosines[sources, targets]))
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _edges(links: pl.DataFrame) -> pl.DataFrame:
    asked = pl.col("source_role") == "question"
    similarity = pl.col("similarity")
    return links.group_by(*DIALOGUE_KEY, source="source_turn", target="target_turn").agg(
        similarity=pl.when(~asked.all()).then(similarity.max()),
        question_similarity=similarity.filter(asked).max(),
        from_question=asked.any(),
    )


def _every_pair(turns: pl.DataFrame) -> pl.DataFrame:
    pairs = turns.filter(pl.col("turn") > 1).select(
        *DIALOGUE_KEY, source="turn", target=pl.int_ranges(1, "turn")
    )
    return pairs.explode("target").with_columns(
        similarity=1.0, question_similarity=1.0, from_question=True
    )
