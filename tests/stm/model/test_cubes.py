"""The sheet of cubes against its plain twin: a dense, masked cube for each pair."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_stm import dense_scores
from stm.data.batching import pad
from stm.model.cubes import MatchingBlock, attention_cubes
from stm.model.inputs import Pairs, Sequences

TURNS, WORDS, LAYERS, WIDTH = 9, 20, 2, 4
LENGTHS = st.lists(st.integers(1, WORDS), min_size=1, max_size=TURNS)


@pytest.mark.parametrize("stages", [[([3], 1), ([4], 3), ([5, 5], 3)], [([4], 3), ([2], 3)]])
@settings(max_examples=25)
@given(examples=st.lists(st.tuples(LENGTHS, LENGTHS.map(lambda n: n[:3])), min_size=1, max_size=3))
def test_scores_and_gradients_equal_those_of_dense_cubes(stages, examples):
    torch.manual_seed(0)
    block = MatchingBlock(LAYERS, stages, TURNS, WORDS).double()
    sides, texts, places = [], [], []
    for side in zip(*examples, strict=True):
        lengths = [length for of_example in side for length in of_example]
        states = torch.randn(sum(lengths), LAYERS, WIDTH, dtype=torch.double, requires_grad=True)
        sides.append(states)
        texts.append(Sequences(torch.tensor(lengths), list(states.unbind(1))))
        places.append(torch.arange(len(lengths)).split(list(map(len, side))))
    pairs = Pairs(texts[0], pad(places[0]), pad(places[1]))
    fast = block(attention_cubes(*texts, pairs))
    plain = dense_scores(block, *texts, pairs, TURNS, WORDS)
    torch.testing.assert_close(fast, plain)
    inputs = [*sides, *block.parameters()]
    torch.testing.assert_close(
        *(torch.autograd.grad(s.square().sum(), inputs) for s in (fast, plain))
    )
