"""Turn graphs as PyTorch Geometric data, with node features and path labels."""

import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch_geometric.data import Data, Dataset

from dialogcore.errors import TurnpathError
from dialogcore.text.cleanup import split_words

if TYPE_CHECKING:
    from pdc.graph.turn_graph import TurnGraph

_Encode = Callable[[list[str]], Any]
_HASHED_WIDTH = 256
_CACHED_TEXTS = 20_000


def to_data(graph: "TurnGraph", texts: list[str], encode: _Encode | None) -> Data:
    """Give a graph, with the texts of its turns, as data whose nodes count from 0."""
    turns, count = np.array(graph.turns), len(texts)
    listed = np.fromiter(chain.from_iterable(graph.edges), float).reshape(-1, 3)
    later, earlier = np.searchsorted(turns, listed[:, :2].T)
    sources, targets = np.r_[later, earlier, :count], np.r_[earlier, later, :count]
    order = np.argsort(sources * count + targets)
    weights = np.r_[listed[:, 2], listed[:, 2], np.ones(count)]
    distance = torch.from_numpy(np.r_[graph.last_seen + 1 - turns[:-1], 0])[:, None]
    on_path = torch.tensor(
        np.array([np.isin(turns, path) for path in graph.paths or [[]]]), dtype=torch.float32
    )
    return Data(
        x=torch.cat(
            [_encoded(texts, encode or hashed_words), 1 / (1 + distance), distance == 0], 1
        ),
        edge_index=torch.from_numpy(np.stack([sources[order], targets[order]])),
        edge_weight=torch.from_numpy(weights[order]).float(),
        num_nodes=count,
        # Batching shifts what has "index" in its name by the nodes before it.
        current_index=torch.tensor([count - 1]),
        y=on_path[0].clone(),
        path_share=on_path.mean(0),
        covered=torch.tensor([graph.covered]),
        exact=torch.tensor([graph.exact]),
    )


class TurnDataset(Dataset):
    """One graph for each key, built when it is asked for."""

    def __init__(
        self, graph: Callable[..., "TurnGraph"], keys: Sequence[tuple], encode: _Encode | None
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
