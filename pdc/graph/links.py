"""subnodes -> links, edges: similar sub-nodes of different turns, and the turns they join."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl
from gensim.models import KeyedVectors

from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import from_rows
from dialogcore.text.vectors import file_vectors, spacy_vectors
from pdc.graph.edge_rules import apply_edge_rule
from pdc.graph.limits import require_short_enough
from pdc.graph.settings import SIMILARITY_DECIMALS, GraphSettings, StepResult
from pdc.graph.side_questions import IS_SIDE, LAST_SEEN
from pdc.graph.similar_pairs import similar_pairs
from pdc.graph.strength import with_idf, with_strength

_USED = ("vectors", "threshold", "global_threshold", "encoder", "encoder_threshold", "edge_rule")


def link_subnodes(settings: GraphSettings, **tables: pl.DataFrame) -> StepResult:
    """Give the `links` of sorted tables, and the `edges` that the edge rule makes of them."""
    result = _link(tables["turns"], tables["tokens"], tables["subnodes"], settings)
    links = with_idf(result.tables["links"], tables["turns"])
    found = {
        "links": links.to_arrow(),
        "edges": with_strength(result.tables["edges"], links).to_arrow(),
    }
    result.tables = found | {"edges": apply_edge_rule(settings.edge_rule, tables | found)}
    return result


def similar_edges(tables: dict[str, Any]) -> Any:
    """Turnpath's own edge rule keeps the edges that `graph.semantics` has found."""
    return tables["edges"]


def _link(
    turns: pl.DataFrame, tokens: pl.DataFrame, subnodes: pl.DataFrame, settings: GraphSettings
) -> StepResult:
    require_short_enough(turns, settings.semantics)
    max_links = None if settings.semantics == "global" else settings.max_links
    used = {name: getattr(settings, name) for name in _USED} | {"max_links": max_links}
    seen = turns.select(*DIALOGUE_KEY, "turn", last_seen=LAST_SEEN)
    subnodes = subnodes.join(seen, on=[*DIALOGUE_KEY, "turn"], maintain_order="left")
    if settings.semantics == "global":
        tables = link_turns(subnodes, _word_vectors(settings), settings.global_threshold)
        return StepResult(tables, settings=used)
    lemmas, phrases = np.unique(subnodes["lemma"].to_numpy(), return_inverse=True)
    if settings.encoder:
        # It brings in torch, which takes seconds to load.
        from pdc.graph.contextual import contextual_directions

        directions = contextual_directions(subnodes, tokens, settings.encoder)
        vector_rows = np.arange(len(subnodes))
    else:
        directions, vector_rows = _directions(lemmas.tolist(), _word_vectors(settings)), phrases
    threshold = settings.encoder_threshold if settings.encoder else settings.threshold
    sources, targets, similarities, kept, cut = similar_pairs(
        subnodes, phrases, vector_rows, directions, threshold, max_links
    )
    later = subnodes.select(*DIALOGUE_KEY, "subnode", "turn", "role")[sources]
    earlier = subnodes.select("subnode", "turn")[targets]
    links = later.select(
        *DIALOGUE_KEY,
        source_subnode="subnode",
        target_subnode=earlier["subnode"],
        similarity=pl.Series(similarities),
        source_turn="turn",
        source_role="role",
        target_turn=earlier["turn"],
        kept=pl.Series(kept),
    )
    is_full = settings.semantics == "full"
    edges = _every_pair(turns) if is_full else _edges(links, turns)
    without_vector = int((np.count_nonzero(directions, axis=1)[vector_rows] == 0).sum())
    counts = Counter(subnodes_without_vector=without_vector, links_past_max_links=cut)
    return StepResult({"links": links, "edges": edges}, counts, used)


def _word_vectors(settings: GraphSettings) -> KeyedVectors:
    return (
        file_vectors(settings.vectors) if settings.vectors else spacy_vectors(settings.spacy_model)
    )


def _directions(lemmas: list[str], vectors: KeyedVectors) -> np.ndarray:
    """Give the unit mean word vector of each phrase, or zeros if it has none."""
    directions = np.zeros((len(lemmas), vectors.vector_size))
    for row, lemma in enumerate(lemmas):
        words = lemma.split()
        # Without its last word, the head, "red zorblat" would be just "red".
        if words[-1] in vectors:
            directions[row] = vectors.get_mean_vector(words, pre_normalize=False)
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    return np.divide(directions, lengths, out=directions, where=lengths > 0)


def _edges(links: pl.DataFrame, turns: pl.DataFrame) -> pl.DataFrame:
    asked = pl.col("source_role") == "question"
    similarity = pl.col("similarity")
    edges = links.group_by(*DIALOGUE_KEY, source="source_turn", target="target_turn").agg(
        similarity=pl.when(~asked.all()).then(similarity.max()),
        question_similarity=similarity.filter(asked).max(),
        from_question=asked.any(),
    )
    # A plain message is its whole turn. Only the turns so far may say that it is one.
    answered = pl.col("answer").is_not_null()
    answers_so_far = (answered & ~IS_SIDE).cum_sum().over(DIALOGUE_KEY) + answered
    plain = turns.select(*DIALOGUE_KEY, source="turn", plain=answers_so_far == 0)
    return (
        edges.join(plain, on=[*DIALOGUE_KEY, "source"])
        .with_columns(similarity=pl.when("plain").then("question_similarity").otherwise(similarity))
        .drop("plain")
    )


def _every_pair(turns: pl.DataFrame) -> pl.DataFrame:
    pairs = turns.filter(pl.col("turn") > 1).select(
        *DIALOGUE_KEY, source="turn", target=pl.int_ranges(1, LAST_SEEN + 1)
    )
    return pairs.explode("target").with_columns(
        similarity=1.0, question_similarity=1.0, from_question=True
    )


def link_turns(utterances: pl.DataFrame, vectors: KeyedVectors, threshold: float) -> dict:
    """Give the paper's global graph (section 4), which compares whole turns and not phrases.

    Its `links` join every utterance to every earlier turn, however low their similarity.
    A text's vector is the mean of its words'.
    """
    links, edges = [], []
    for key, dialogue in utterances.group_by(DIALOGUE_KEY, maintain_order=True):
        said = dialogue.select("turn", "role", "subnode").rows()
        sums = np.array([_sum(lemma, vectors) for lemma in dialogue["lemma"]])
        numbers, firsts = np.unique(dialogue["turn"].to_numpy(), return_index=True)
        turns = np.add.reduceat(sums, firsts)
        seen = np.searchsorted(numbers, dialogue["last_seen"].to_numpy()[firsts], side="right")
        to_turn, between = (_cosines(rows, turns[: seen.max()]) for rows in (sums, turns))
        for later, (source, first) in enumerate(zip(numbers.tolist(), firsts, strict=True)):
            own = [row for row in range(first, min(first + 2, len(said))) if said[row][0] == source]
            for earlier, target in enumerate(numbers[: seen[later]].tolist()):
                whole, asked = between[later, earlier], 0
                for row in own:
                    (_, role, subnode), similarity = said[row], to_turn[row, earlier]
                    ends = (subnode, said[firsts[earlier]][2])
                    links.append((*key, *ends, similarity, source, role, target))
                    asked = similarity if role == "question" else asked
                kept = [c if c >= threshold and c > 0 else None for c in (whole, asked)]
                if any(kept):
                    edges.append((*key, source, target, *kept, kept[1] is not None))
    found = {"links": links, "edges": edges}
    return {name: pl.DataFrame(from_rows(name, rows)) for name, rows in found.items()}


def _sum(text: str, vectors: KeyedVectors) -> np.ndarray:
    known = [word for word in text.split() if word in vectors]
    return vectors[known].sum(0, dtype=float) if known else np.zeros(vectors.vector_size)


def _cosines(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(columns, axis=1))
    return (rows @ columns.T / np.maximum(lengths, 1e-12)).round(SIMILARITY_DECIMALS)
