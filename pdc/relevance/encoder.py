"""Sentence embeddings of messages and turns, for the setting `relevance_encoder`."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from dialogcore.runtime.hugging_face import load_encoder

_BATCH, _MAX_TOKENS = 32, 256


def embed(texts: Sequence[str], name: str) -> np.ndarray:
    """Give the unit mean of the last layer's states for each text, as [texts, width]."""
    # It takes seconds to import, and the default has no use for it.
    import torch

    tokenizer, model = sentence_encoder(name)
    distinct = sorted(dict.fromkeys(texts), key=len)
    embeddings = np.zeros((len(distinct), model.config.hidden_size), np.float32)
    limit = min(tokenizer.model_max_length, _MAX_TOKENS)
    for start in range(0, len(distinct), _BATCH):
        batch = distinct[start : start + _BATCH]
        pieces = tokenizer(
            batch, padding=True, truncation=True, max_length=limit, return_tensors="pt"
        )
        with torch.inference_mode():
            states = model(**pieces).last_hidden_state * pieces["attention_mask"][..., None]
        embeddings[start : start + _BATCH] = torch.nn.functional.normalize(states.sum(1)).numpy()
    rows = {text: row for row, text in enumerate(distinct)}
    return embeddings[[rows[text] for text in texts]]


@cache
def sentence_encoder(name: str) -> tuple[Any, Any]:
    return load_encoder(name, "graph.relevance_encoder")
