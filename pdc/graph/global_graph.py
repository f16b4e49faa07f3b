"""The paper's global graphs, which compare whole turns and not their phrases (section 4)."""

import numpy as np
import polars as pl
from gensim.models import KeyedVectors

from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import from_rows
from pdc.graph.settings import SIMILARITY_DECIMALS


def link_turns(utterances: pl.DataFrame, vectors: KeyedVectors, threshold: float) -> dict:
    """`edges`, and `links` from every utterance to every earlier turn, however unlike.

    A text's vector is the mean of its words'.
    """
    links, edges = [], []
    for key, dialogue in utterances.group_by(DIALOGUE_KEY, maintain_order=True):
        said = dialogue.select("turn", "role", "subnode").rows()
        sums = np.array([_sum(lemma, vectors) for lemma in dialogue["lemma"]])
        numbers, firsts = np.unique(dialogue["turn"].to_numpy(), return_index=True)
        turns = np.add.reduceat(sums, firsts)
        to_turn, between = _cosines(sums, turns), _cosines(turns, turns)
        for later, (source, first) in enumerate(zip(numbers.tolist(), firsts, strict=True)):
            own = [row for row in range(first, min(first + 2, len(said))) if said[row][0] == source]
            for earlier, target in enumerate(numbers[:later].tolist()):
                whole, asked = between[later, earlier], 0
                for row in own:
                    (_, role, subnode), similarity = said[row], to_turn[row, earlier]
                    ends = (subnode, said[firsts[earlier]][2])
                    links.append((*key, *ends, similarity, source, role, target))
                    asked = similarity if role == "question" else asked
                kept = [c if c >= threshold and c > 0 else None for c in (whole, asked)]
                if any(kept):
                    edges.append((*key, source, target, *kept, kept[1] is not None))
    return {"links": from_rows("links", links), "edges": from_rows("edges", edges)}


def _sum(text: str, vectors: KeyedVectors) -> np.ndarray:
    known = [word for word in text.split() if word in vectors]
    return vectors[known].sum(0, dtype=float) if known else np.zeros(vectors.vector_size)


def _cosines(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(columns, axis=1))
    return (rows @ columns.T / np.maximum(lengths, 1e-12)).round(SIMILARITY_DECIMALS)
