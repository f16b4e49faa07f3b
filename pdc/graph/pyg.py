"""Turn graphs as PyTorch Geometric data, with node features and path labels."""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch_geometric.data import Data, Dataset

from dialogcore.errors import TurnpathError
from dialogcore.text.cleanup import split_words
from pdc.graph.turn_graph import Encode, TurnGraph, both_ways_with_loops

_HASHED_WIDTH = 256
_CACHED_TEXTS = 20_000


def to_data(graph: TurnGraph, encode: Encode | None) -> Data:
    """Give a graph's edges, features and labels. Only the labels depend on the turn's answer."""
    sources, targets, weights = zip(*both_ways_with_loops(graph), strict=True)
    said = zip(graph.questions, [*graph.answers, None], strict=True)
    texts = [" ".join(filter(None, turn)) for turn in said]
    distance = torch.arange(graph.turn - 1, -1, -1)[:, None]
    on_path = torch.zeros(max(len(graph.paths), 1), graph.turn)
    for row, path in zip(on_path, graph.paths, strict=False):
        row[torch.tensor(path) - 1] = 1
    return Data(
        x=torch.cat(
            [_encoded(texts, encode or hashed_words), 1 / (1 + distance), distance == 0], 1
        ),
        edge_index=torch.tensor([sources, targets]) - 1,
        edge_weight=torch.tensor(weights),
        num_nodes=graph.turn,
        # Batching shifts what has "index" in its name by the nodes before it.
        current_index=torch.tensor([graph.turn - 1]),
        y=on_path[0].clone(),
        path_share=on_path.mean(0),
        covered=torch.tensor([graph.covered]),
        exact=torch.tensor([graph.exact]),
    )


class TurnDataset(Dataset):
    """One graph for each key, built when it is asked for."""

    def __init__(
        self, graph: Callable[..., TurnGraph], keys: Sequence[tuple], encode: Encode | None
    ) -> None:
        super().__init__()
        self._graph, self._keys, self._encode = graph, keys, encode
        self._encoded: dict[str, torch.Tensor] = {}

    def len(self) -> int:
        return len(self._keys)

    def get(self, idx: int) -> Data:
        return to_data(self._graph(*self._keys[idx]), self._encode_once if self._encode else None)

    def _encode_once(self, texts: list[str]) -> torch.Tensor:
        """A turn is a node of every later turn's graph, and an encoder is slow."""
        if self._encode and (new := [t for t in dict.fromkeys(texts) if t not in self._encoded]):
            self._encoded.update(zip(new, _encoded(new, self._encode), strict=True))
        return torch.stack([self._encoded[text] for text in texts])


def hashed_words(texts: list[str]) -> np.ndarray:
    """Give each text's bag of words as a unit vector, by the hashing trick. It needs no model."""
    return np.stack(list(map(_hashed, texts)))


@lru_cache(_CACHED_TEXTS)
def _hashed(text: str) -> np.ndarray:
    vector = np.zeros(_HASHED_WIDTH, np.float32)
    vector[[zlib.crc32(word.encode()) % _HASHED_WIDTH for word in split_words(text)]] = 1
    return vector / max(float(np.linalg.norm(vector)), 1)


def _encoded(texts: list[str], encode: Encode) -> torch.Tensor:
    rows = torch.as_tensor(encode(texts)).detach().to("cpu", torch.float32)
    if rows.dim() != 2 or len(rows) != len(texts):
        raise TurnpathError(
            f"encode: gave the shape {tuple(rows.shape)} for {len(texts)} texts. "
            "Return one row for each text."
        )
    return rows
