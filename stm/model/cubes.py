"""Equations 1 to 3, and 3D convolution over cubes of any real size.

A dense cube is nearly all padding. Here all cubes share one sheet: the candidates' words lie end
to end down its rows, and a context's turns lie end to end along its columns. A 3D filter is then
a 2D one that gets the neighbouring turns as further channels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dialogcore.runtime.devices import send
from stm.model.inputs import Pairs, Sequences, gather_rows, length_mask, ragged_range, unpad

POOL = 3
# Finite, because a pool over nothing but padding must still give a gradient of zero.
_NEVER_THE_MAXIMUM = -1e4
_SMALLEST_STEP = 8


@dataclass
class Cubes:
    cells: Tensor
    """[rows, columns, channels]. What lies between and beyond the real cells is never read."""
    words: Tensor
    """[pairs]: how many rows each has."""
    turns: Tensor
    """[pairs, turns]: how many columns each turn has."""
    row_room: Tensor
    column_room: Tensor
    """The same two counts, with the gap that follows."""

    def read(self, rows: Tensor, turn: Tensor, place: Tensor, filler: float = 0) -> Tensor:
        """Give [sum of rows, ..., channels]: each pair's first `rows` rows, padded with `filler`.

        `turn` and `place` are [pairs, ...], and name a context word for each column to read.
        """
        turn, place = (part.flatten(1) for part in torch.broadcast_tensors(turn, place))
        slot = turn.clamp(0, self.turns.shape[1] - 1)
        real = (slot == turn) & (place < self.turns.gather(1, slot))
        columns = (_starts(self.column_room).gather(1, slot) + place + 1) * real
        pair, word = ragged_range(rows)
        row = (_starts(self.row_room)[pair] + word + 1) * (word < self.words[pair])
        framed = F.pad(self.cells, (0, 0, 1, 0, 1, 0), value=filler)
        places = gather_rows(send(columns, framed.device), pair)
        places += send(row[:, None] * framed.shape[1], framed.device)
        return gather_rows(framed.flatten(0, 1), places)

    def places(self, pair: Tensor, turn: Tensor, rows: int, columns: int) -> Tensor:
        """Give [turns, rows, columns]: the flat indices of the cells of these pairs' turns."""
        row = _starts(self.row_room)[pair, None] + torch.arange(rows)
        column = _starts(self.column_room)[pair, turn, None] + torch.arange(columns)
        return row[:, :, None] * self.cells.shape[1] + column[:, None]

    def dense(self, words: int, turns: int, context_words: int) -> Tensor:
        """Give the cubes as one padded tensor [pairs, words, turns, context words, channels]."""
        turn, place = torch.arange(turns), torch.arange(context_words)
        rows = torch.full_like(self.words, words)
        cells = self.read(rows, turn.expand(len(rows), -1)[..., None], place)
        return cells.view(len(rows), words, turns, context_words, -1)


def _starts(room: Tensor) -> Tensor:
    return room.cumsum(-1) - room


def _columns(room: Tensor) -> tuple[Tensor, Tensor]:
    """Give each column's turn and word, both [pairs, columns, 1]. Padding extends the last turn."""
    column = torch.arange(int(room.sum(1).max())).repeat(len(room), 1)
    turn = torch.searchsorted(room.cumsum(1), column, right=True).clamp(max=room.shape[1] - 1)
    return turn[..., None], (column - _starts(room).gather(1, turn))[..., None]


def attention_cubes(messages: Sequences, candidates: Sequences, pairs: Pairs) -> Cubes:
    """Give cubes of scaled dot products of candidate and context words, a channel per layer."""
    context_tokens, _ = _side_by_side(*messages.joined(pairs.contexts))
    tokens, real = _side_by_side(*candidates.joined(pairs.options))
    images = [
        gather_rows(candidate, tokens)
        @ gather_rows(context / math.sqrt(context.shape[1]), context_tokens).mT
        for context, candidate in zip(messages.layers, candidates.layers, strict=True)
    ]
    cells = unpad(torch.stack(images, -1), real)
    words = candidates.lengths[pairs.offered]
    turns = messages.lengths_of(pairs.contexts)[pairs.owners]
    return Cubes(cells, words, turns, words, turns)


def _side_by_side(tokens: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    real = length_mask(counts)
    return tokens.new_zeros(real.shape).masked_scatter(real, tokens), real


def convolve(cubes: Cubes, convolution: nn.Conv3d) -> Cubes:
    """Convolve each cube with zero padding. The filter's axes are those of `Cubes.dense`."""
    # At least one row of zeros follows a cube, and the next starts a new pooling window.
    row_room = (cubes.words // POOL + 1) * POOL
    # After a turn comes a column for what longer neighbours hold there, then one of zeros.
    column_room = (cubes.turns + 2) * (cubes.turns > 0)
    turn, place = _columns(column_room)
    depth = convolution.kernel_size[1]
    neighbours = turn + torch.arange(depth) - depth // 2
    reached = place <= cubes.turns.gather(1, turn[..., 0])[..., None]
    sheet = cubes.read(row_room, neighbours.masked_fill(~reached, -1), place)
    sheet = sheet.view(1, len(sheet), turn.shape[1], -1).permute(0, 3, 1, 2)
    filters = convolution.weight.permute(0, 3, 1, 2, 4).flatten(1, 2)
    conv2d = F.conv2d if sheet.is_cpu else bucketed_conv2d
    cells = conv2d(sheet, filters, convolution.bias, padding=1).permute(0, 2, 3, 1).squeeze(0)
    return Cubes(cells, cubes.words, cubes.turns, row_room, column_room)


def max_pool(convolved: Cubes, turn_pool: int) -> Cubes:
    """Max-pool over windows of POOL candidate words, `turn_pool` turns and POOL context words."""
    pair, word = ragged_range(convolved.row_room)
    gaps = (word >= convolved.words[pair]).to(convolved.cells.dtype) * _NEVER_THE_MAXIMUM
    sheet = (convolved.cells + send(gaps, convolved.cells.device)[:, None, None])[None].permute(
        0, 3, 1, 2
    )
    cells = F.max_pool2d(sheet, (POOL, 1)).permute(0, 2, 3, 1).squeeze(0)
    words = (convolved.words + POOL - 1) // POOL
    by_rows = replace(convolved, cells=cells, words=words, row_room=convolved.row_room // POOL)

    slots = F.pad(convolved.turns, (0, -convolved.turns.shape[1] % turn_pool))
    turns = (slots.unflatten(1, (-1, turn_pool)).amax(2) + POOL - 1) // POOL
    turn, place = _columns(turns)
    window = torch.arange(turn_pool * POOL)
    windows = by_rows.read(
        words, turn * turn_pool + window // POOL, place * POOL + window % POOL, _NEVER_THE_MAXIMUM
    )
    cells = F.max_pool2d(windows[None].permute(0, 3, 1, 2), (1, len(window)))
    return Cubes(cells.permute(0, 2, 3, 1).squeeze(0), words, turns, words, turns)


def convolve_and_pool(cubes: Cubes, convolutions: Sequence[nn.Conv3d], turn_pool: int) -> Cubes:
    """Apply the convolutions, each with ELU, and then max-pooling."""
    for convolution in convolutions[:-1]:
        cubes = _elu(convolve(cubes, convolution))
    # ELU keeps order, so pooling first gives the same values for less work.
    return _elu(max_pool(convolve(cubes, convolutions[-1]), turn_pool))


def _elu(cubes: Cubes) -> Cubes:
    return replace(cubes, cells=F.elu(cubes.cells))


class MatchingBlock(nn.Module):
    """Equation 4: stages of 3x3x3 convolutions and a pool, then a linear layer. Gives [pairs]."""

    def __init__(
        self,
        channels: int,
        stages: Sequence[tuple[Sequence[int], int]],
        max_turns: int,
        max_words: int,
    ) -> None:
        """A stage is its convolutions' filter counts, and how many turns its pool joins."""
        super().__init__()
        self.turn_pools = [turn_pool for _, turn_pool in stages]
        self.stages = nn.ModuleList()
        for filters, _ in stages:
            widths = zip([channels, *filters], filters, strict=False)
            self.stages.append(nn.ModuleList(nn.Conv3d(a, b, 3, padding=1) for a, b in widths))
            channels = filters[-1]
        # With torch's default, a match would fade to nothing on its way through the block.
        for module in self.stages.modules():
            if isinstance(module, nn.Conv3d):
                nn.init.kaiming_normal_(module.weight)
        words = math.ceil(max_words / POOL ** len(stages))
        self.shape = (words, math.ceil(max_turns / math.prod(self.turn_pools)), words)
        self.to_score = nn.Linear(math.prod(self.shape) * channels, 1)

    def forward(self, cubes: Cubes) -> Tensor:
        for stage, turn_pool in zip(self.stages, self.turn_pools, strict=True):
            cubes = convolve_and_pool(cubes, list(stage.children()), turn_pool)  # type: ignore[arg-type]
        return self.to_score(cubes.dense(*self.shape).flatten(1))[:, 0]


def bucket(size: int) -> int:
    """Round a size up to one of four steps between two powers of two, or to a multiple of 8."""
    step = max(2 ** size.bit_length() // 8, _SMALLEST_STEP)
    return size + -size % step


def bucketed_conv2d(sheet: Tensor, filters: Tensor, bias: Tensor | None, padding: int) -> Tensor:
    """Give `conv2d` with "same" `padding`, on a sheet that zeros fill up to a bucket's size.

    cuDNN plans anew for each shape, so there must be few.
    """
    rows, columns = sheet.shape[-2:]
    padded = F.pad(sheet, (0, bucket(columns) - columns, 0, bucket(rows) - rows))
    return F.conv2d(padded, filters, bias, padding=padding)[..., :rows, :columns]
