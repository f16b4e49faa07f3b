"""The sheet of cubes against its plain twin: a dense, masked cube for each pair."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from stm.batching import pad
from stm.model.cubes import MatchingBlock, attention_cubes
from stm.model.inputs import Pairs, Sequences

TURNS, WORDS, LAYERS, WIDTH = 9, 20, 2, 4
LENGTHS = st.lists(st.integers(1, WORDS), min_size=1, max_size=TURNS)


def dense_score(block, turns, candidate):
    """Each text is [words, layers, width]."""
    cube, real = torch.zeros(LAYERS, WORDS, TURNS, WORDS), torch.zeros(1, WORDS, TURNS, WORDS)
    cube, real = cube.double(), real.double()
    for slot, turn in enumerate(turns):
        place = (slice(None), slice(len(candidate)), slot, slice(len(turn)))
        cube[place] = torch.einsum("ild,jld->lij", candidate, turn) / math.sqrt(WIDTH)
        real[place] = 1
    for stage, turn_pool in zip(block.stages, block.turn_pools, strict=True):
        for convolution in stage:
            cube = F.elu(convolution(cube)) * real
        # No ELU value is below -1.
        cube = F.max_pool3d(cube - 2 * (1 - real), (3, turn_pool, 3), ceil_mode=True)
        real = F.max_pool3d(real, (3, turn_pool, 3), ceil_mode=True)
        cube = cube * real
    return block.to_score(cube.permute(1, 2, 3, 0).flatten())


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

    messages, candidates = (s.split(t.lengths.tolist()) for s, t in zip(sides, texts, strict=True))
    plain = torch.cat(
        [
            dense_score(block, [messages[n] for n in context], candidates[option])
            for context, options in zip(*places, strict=True)
            for option in options
        ]
    )
    torch.testing.assert_close(fast, plain)
    inputs = [*sides, *block.parameters()]
    torch.testing.assert_close(
        *(torch.autograd.grad(s.square().sum(), inputs) for s in (fast, plain))
    )
