"""Turn graphs as PyTorch Geometric data, with node features and path labels."""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
import torch
from torch_geometric.data import Data, Dataset

from dialogcore.errors import TurnpathError
from dialogcore.text.cleanup import split_words

_Encode = Callable[[list[str]], Any]
_HASHED_WIDTH = 256
_CACHED_TEXTS = 20_000


def to_data(
    texts: list[str],
    edges: Sequence[tuple[int, int, float]],
    paths: list[list[int]],
    covered: int,
    exact: bool,
    encode: _Encode | None,
) -> Data:
    """Give the graph at the last of the turns whose `texts` are given. Turns count from 1."""
    turn = len(texts)
    sources, targets, weights = zip(*edges, strict=True)
    distance = torch.arange(turn - 1, -1, -1)[:, None]
    on_path = torch.zeros(max(len(paths), 1), turn)
    for row, path in zip(on_path, paths, strict=False):
        row[torch.tensor(path) - 1] = 1
    return Data(
        x=torch.cat(
            [_encoded(texts, encode or hashed_words), 1 / (1 + distance), distance == 0], 1
        ),
        edge_index=torch.tensor([sources, targets]) - 1,
        edge_weight=torch.tensor(weights),
        num_nodes=turn,
        # Batching shifts what has "index" in its name by the nodes before it.
        current_index=torch.tensor([turn - 1]),
        y=on_path[0].clone(),
        path_share=on_path.mean(0),
        covered=torch.tensor([covered]),
        exact=torch.tensor([exact]),
    )


class _Graph(Protocol):
    def to_pyg(self, encode: _Encode | None) -> Data: ...


class TurnDataset(Dataset):
    """One graph for each key, built when it is asked for."""

    def __init__(
        self, graph: Callable[..., _Graph], keys: Sequence[tuple], encode: _Encode | None
    ) -> None:
        super().__init__()
        self._graph, self._keys, self._encode = graph, keys, encode
        self._encoded: dict[str, torch.Tensor] = {}

    def len(self) -> int:
        return len(self._keys)

    def get(self, idx: int) -> Data:
        return self._graph(*self._keys[idx]).to_pyg(self._encode_once if self._encode else None)

    def _encode_once(self, texts: list[str]) -> torch.Tensor:
        """Encode texts through a cache, since a turn is a node of every later turn's graph."""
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


def _encoded(texts: list[str], encode: _Encode) -> torch.Tensor:
    rows = torch.as_tensor(encode(texts)).detach().to("cpu", torch.float32)
    if rows.dim() != 2 or len(rows) != len(texts):
        raise TurnpathError(
            f"encode: gave the shape {tuple(rows.shape)} for {len(texts)} texts. "
            "Return one row for each text."
        )
    return rows
