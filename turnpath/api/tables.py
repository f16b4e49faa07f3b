"""Tables in a folder or in memory, by dialogue."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from dialogcore.errors import TurnpathError, first_few, suggest
from dialogcore.storage.schemas import GRAPH_TABLES, TABLES
from dialogcore.storage.tables import list_shards, read_table, shard_split
from dialogcore.transcripts import Transcript, to_shards
from pdc.graph.notices import log_notices
from pdc.graph.settings import GraphSettings
from pdc.graph.turn_graph import DialogueGraphs, Encode, TurnGraph

if TYPE_CHECKING:
    import torch_geometric.data

    from turnpath.api.given import Dialogues


class Tables:
    """Gives tables, rows and graphs by dialogue. `open_tables` and `build_graphs` make one.

    A split's table is read once, when first needed.
    """

    def __init__(self, splits: list[str], load: Callable[[str, str], pa.Table]) -> None:
        self.splits = splits
        self._load = load
        self._read: dict[tuple[str, str], tuple[pa.Table, dict[str, slice]]] = {}
        self._graphs: dict[tuple[str, str, int | None], DialogueGraphs] = {}

    def table(self, name: str, split: str | None = None) -> pa.Table:
        parts = (self._indexed(name, one)[0] for one in self._chosen(split))
        return pa.concat_tables(parts, promote_options="default")

    def dialogue_ids(self, split: str | None = None) -> list[str]:
        """Give the dialogues' ids in the order of their files."""
        tables = (self.table("dialogues", one).sort_by("position") for one in self._chosen(split))
        return [name for table in tables for name in table["dialogue_id"].to_pylist()]

    def rows(self, name: str, dialogue_id: str, split: str | None = None) -> list[dict[str, Any]]:
        """Give one dialogue's rows of a table. `split` is needed if several splits have its id."""
        return self._dialogue_rows(name, dialogue_id, split).to_pylist()

    def graph(
        self,
        dialogue_id: str,
        turn: int | None = None,
        split: str | None = None,
        max_edges: int | None = None,
        hops: int | None = None,
    ) -> TurnGraph:
        """Give the graph and paths at a turn, by default the last.

        With `max_edges`, each turn keeps only that many of its edges to earlier turns, the
        strongest. With `hops`, the graph has only the turns that so many edges lead back to.
        """
        _require_limits(max_edges=max_edges, hops=hops)
        key = dialogue_id, self._split_of(dialogue_id, split), max_edges
        turns = self._dialogue_rows("turns", *key[:2])
        require_turn(dialogue_id, turn, len(turns))
        if key not in self._graphs:
            edges, paths = (self._dialogue_rows(name, *key[:2]) for name in ("edges", "paths"))
            self._graphs[key] = DialogueGraphs(turns, edges, paths, max_edges)
        return self._graphs[key].at(turn or len(turns), hops)

    def to_pyg(
        self,
        split: str | None = None,
        encode: Encode | None = None,
        max_edges: int | None = None,
        hops: int | None = None,
    ) -> "torch_geometric.data.Dataset":
        """Give a PyG dataset with `TurnGraph.to_pyg` of each turn that has paths.

        With both of `graph`'s limits, a graph's size doesn't grow with its dialogue.
        """
        _require_limits(max_edges=max_edges, hops=hops)
        from pdc.graph.pyg import TurnDataset

        keys = [
            (row["dialogue_id"], row["turn"], one, max_edges, hops)
            for one in self._chosen(split)
            for row in self.table("paths", one).filter(pc.field("tie") == 0).to_pylist()
        ]
        return TurnDataset(self.graph, keys, encode)

    def _dialogue_rows(self, name: str, dialogue_id: str, split: str | None) -> pa.Table:
        table, places = self._indexed(name, self._split_of(dialogue_id, split))
        return table[places.get(dialogue_id, slice(0))]

    def _chosen(self, split: str | None) -> list[str]:
        if split is not None and split not in self.splits:
            raise TurnpathError(f"There is no split '{split}'. {suggest(split, self.splits)}")
        return self.splits if split is None else [split]

    def _split_of(self, dialogue_id: str, split: str | None) -> str:
        found = [s for s in self._chosen(split) if dialogue_id in self._indexed("dialogues", s)[1]]
        if not found:
            known = first_few(list(map(repr, self.dialogue_ids(split))))
            raise TurnpathError(f"There is no dialogue {dialogue_id!r}. The ids are {known}.")
        if len(found) > 1:
            raise TurnpathError(
                f"Dialogue {dialogue_id} stands in the splits {' and '.join(found)}. Name one."
            )
        return found[0]

    def _indexed(self, name: str, split: str) -> tuple[pa.Table, dict[str, slice]]:
        if name not in TABLES:
            raise TurnpathError(f"There is no table '{name}'. {suggest(name, TABLES)}")
        if (name, split) not in self._read:
            table = self._load(name, split)
            # A dialogue's rows are adjacent, and value_counts keeps the order of first appearance.
            runs = pc.value_counts(table["dialogue_id"])
            ends = list(accumulate(runs.field("counts").to_pylist()))
            places = zip(
                runs.field("values").to_pylist(), map(slice, [0, *ends], ends), strict=True
            )
            self._read[name, split] = table, dict(places)
        return self._read[name, split]


def _require_limits(**limits: int | None) -> None:
    for name, limit in limits.items():
        if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
            raise TurnpathError(f"{name}: is {limit!r}. Give a whole number from 1, or None.")


def require_turn(dialogue_id: str, turn: int | None, length: int) -> None:
    if turn is not None and not 1 <= turn <= length:
        raise TurnpathError(
            f"Dialogue {dialogue_id} has no turn {turn}. Choose from 1 to {length}."
        )


def open_tables(folder: str | Path) -> Tables:
    """Open a folder that `turnpath graphs` wrote, or one such as a workspace's `tables/avsd`."""
    splits = dict.fromkeys(map(shard_split, list_shards(Path(folder), "turns")))
    place = Path(folder).absolute()
    opened = {name: _modification_times(place / name) for name in TABLES}
    return Tables(list(splits), partial(_read_as_opened, place, opened))


def _modification_times(table: Path) -> dict[str, int]:
    return {file.name: file.stat().st_mtime_ns for file in table.glob("*.parquet")}


def _read_as_opened(
    folder: Path, opened: dict[str, dict[str, int]], name: str, split: str
) -> pa.Table:
    """Read a table, unless it was rebuilt since the opening and would not fit the others."""
    rows = read_table(folder, name, split)
    if opened[name] and _modification_times(folder / name) != opened[name]:
        raise TurnpathError(
            f"{folder / name}: was rebuilt after `open_tables` opened its folder. Open it again."
        )
    return rows


def build_graphs(dialogues: "Dialogues", settings: GraphSettings | None = None) -> Tables:
    """Build the tables of `turnpath graphs` in this process. Their one split is "given"."""
    from turnpath.api.given import SPLIT, read_given

    return build_tables(read_given(dialogues), SPLIT, settings or GraphSettings())


def build_tables(dialogues: Sequence[Transcript], split: str, settings: GraphSettings) -> Tables:
    from pdc.graph.steps import build_in_memory

    counts: Counter[str] = Counter()
    shards = [build_in_memory(one, settings, counts=counts) for one in to_shards(dialogues, split)]
    log_notices(counts)
    # No closure, so that a DataLoader can hand the tables to its workers.
    return Tables([split], partial(_gather, shards))


def _gather(shards: list[dict[str, pa.Table]], name: str, split: str) -> pa.Table:
    if name not in GRAPH_TABLES:
        raise TurnpathError(f"Graphs have no table '{name}'. {suggest(name, GRAPH_TABLES)}")
    return pa.concat_tables(shard[name] for shard in shards)
