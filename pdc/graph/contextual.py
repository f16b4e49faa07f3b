"""Sub-node vectors from a pretrained encoder, which reads each utterance whole (Appendix C)."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
import polars as pl
import torch

from dialogcore.runtime.hugging_face import load_encoder
from dialogcore.storage.schemas import DIALOGUE_KEY

_UTTERANCES_PER_BATCH = 64
_UTTERANCE = [*DIALOGUE_KEY, "turn", "role"]


def contextual_directions(subnodes: pl.DataFrame, tokens: pl.DataFrame, name: str) -> np.ndarray:
    """Give each sub-node the unit mean of the last layer's states over its head word.

    A pronoun is read as its antecedent. A word past the encoder's length gets zeros.
    """
    tokenizer, model = _encoder(name)
    place = [*_UTTERANCE, "token"]
    heads = subnodes.with_row_index("row").select(*place, "row", phrase="text")
    resolved = pl.when(pl.col("pos") == "PRON").then("phrase").fill_null(pl.col("text"))
    utterances = (
        tokens.join(heads, on=place, how="left", maintain_order="left")
        .group_by(_UTTERANCE, maintain_order=True)
        .agg(resolved.alias("words"), "row")
    )
    wanted: dict[tuple[str, ...], list[tuple[int, int]]] = defaultdict(list)
    for words, rows in utterances.select("words", "row").iter_rows():
        if found := [(word, row) for word, row in enumerate(rows) if row is not None]:
            wanted[tuple(words)] += found

    directions = np.zeros((len(subnodes), model.config.hidden_size))
    texts = sorted(wanted, key=len)
    for start in range(0, len(texts), _UTTERANCES_PER_BATCH):
        batch = texts[start : start + _UTTERANCES_PER_BATCH]
        pieces = tokenizer(
            list(map(list, batch)),
            is_split_into_words=True,
            padding=True,
            truncation=True,
            max_length=min(tokenizer.model_max_length, 512),
            return_tensors="pt",
        )
        with torch.inference_mode():
            states = model(**pieces).last_hidden_state.numpy()
        for number, text in enumerate(batch):
            owners = np.array(pieces.word_ids(number))
            for word, row in wanted[text]:
                directions[row] = states[number, owners == word].sum(0)
    return directions / np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-12)


@cache
def _encoder(name: str) -> tuple[Any, Any]:
    # Byte-level tokenizers take split words only if each gets its space.
    return load_encoder(name, "graph.encoder", add_prefix_space=True)
