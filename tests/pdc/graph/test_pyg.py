import pickle
from dataclasses import replace

import pytest
import torch

import turnpath
from tests.support import RULES, STORED, STORED_DIALOGUE

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

EDGES = [turnpath.Edge(3, 1, 0.8), turnpath.Edge(3, 2, 1.0)]
GRAPH = turnpath.TurnGraph(
    3, ["A cup?", "A cup", "Why?"], ["Yes.", None], EDGES, [[3, 2], [3, 1]], 1
)


def test_features_and_labels_of_a_graph():
    data = GRAPH.to_pyg(lambda texts: [[len(text)] for text in texts])
    assert torch.allclose(data.x, torch.tensor([[11, 1 / 3, 0], [5, 1 / 2, 0], [4, 1, 1]]))
    assert (data.y.tolist(), data.path_share.tolist()) == ([0, 1, 1], [0.5, 0.5, 1])
    assert (data.covered.item(), data.exact.item()) == (1, True)
    assert not replace(GRAPH, exact=False).to_pyg().exact
    with pytest.raises(turnpath.TurnpathError, match="one row for each text"):
        GRAPH.to_pyg(lambda texts: [[1.0]])


def test_default_features_are_alike_where_words_are_shared():
    words = GRAPH.to_pyg().x[:, :-2]
    assert (words @ words.T)[1].tolist() == pytest.approx([2 / 10**0.5, 1, 0])


def test_only_labels_depend_on_the_answer_or_later_turns():
    cut = [*STORED_DIALOGUE[:2], (STORED_DIALOGUE[2][0], None)]
    tables = turnpath.build_graphs({"whole": STORED_DIALOGUE, "cut": cut}, RULES)
    whole, so_far = (tables.graph(name, 3).to_pyg() for name in ("whole", "cut"))
    same = {key for key, value in whole if torch.equal(*map(torch.as_tensor, (value, so_far[key])))}
    assert set(whole.keys()) - same == {"y", "path_share", "covered"}
    assert not so_far.y.any()
    assert len(pickle.loads(pickle.dumps(tables.to_pyg()))) == 6


def test_a_split_of_format_1_is_a_dataset_that_batches_and_encodes_each_text_once():
    from torch_geometric.loader import DataLoader

    tables, seen = turnpath.open_tables(STORED / "tables/avsd"), []

    def encode(texts):
        seen.extend(texts)
        return torch.ones(len(texts), 5)

    dataset = tables.to_pyg("valid", encode)
    (batch,) = DataLoader(dataset, batch_size=100)
    answered = tables.table("turns")["answer"].drop_null()
    assert (batch.num_graphs, dataset.num_node_features) == (len(answered), 7)
    assert batch.current_index.tolist() == (batch.ptr[1:] - 1).tolist()
    assert batch.y[batch.current_index].all()
    assert batch.exact.all()
    assert len(seen) == len(set(seen))
