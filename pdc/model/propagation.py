"""Equations 12 and 13: features spread over each target turn's graph, then along its path."""

import torch
from torch import Tensor, nn

from dialogcore.networks.dropout import Dropout
from pdc.config import ModelConfig
from pdc.model.attention import EncoderLayer, Memory, position_code
from pdc.model.context import Context
from pdc.model.inputs import Batch


class Propagation(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.over_graph = _GraphConvolution(config) if config.graph_propagation else None
        self.along_path = _PathTransformer(config) if config.path_propagation else None
        self.gives_graph = config.graph_propagation and config.history == "all"

    def forward(self, batch: Batch, context: Context, paths: Tensor) -> list[Memory]:
        """Give those of M̃ and G̃ that are switched on, each visible to its own target turn alone."""
        targets = batch.targets[..., None]
        numbers = torch.arange(context.past.size(1), device=targets.device)
        is_target = (numbers == targets)[..., None]
        m = torch.where(is_target, context.current[:, :, None], context.past[:, None])
        memories = []
        if self.over_graph:
            m = self.over_graph(batch, context, m)
        if self.gives_graph:
            turns = torch.where(numbers[1:] <= targets, targets, 0)
            memories.append(Memory.for_own_turn(m[:, :, 1:].flatten(1, 2), turns.flatten(1)))
        if self.along_path:
            memories.append(self.along_path(batch, m, paths))
        return memories


class _GraphConvolution(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, self.two_way = config.width, config.edges == "two_way"
        # f is one layer on [m_k; m_j], split in two so that no pair is ever concatenated.
        self.f_receiver = nn.Linear(width, width)
        self.f_sender = nn.Linear(width, width, bias=False)
        self.g = nn.Sequential(
            nn.Linear(3 * width, width),
            nn.ReLU(),
            nn.Linear(width, width),
            Dropout(config.dropout),
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, batch: Batch, context: Context, m: Tensor) -> Tensor:
        """Equation 12: M to M̃ [B, K, T+1, d], where [b, k, j] is turn j in the graph at target k.

        A message between two past turns is the same for every target, so it is computed once.
        With temporal edges, a turn gets messages only from earlier ones.
        """
        past, current = context.past, context.current
        numbers = torch.arange(past.size(1), device=past.device)
        is_past = ((numbers > 0) & (numbers < batch.targets[..., None])).to(past.dtype)
        is_target = (numbers == batch.targets[..., None])[..., None]
        edges = batch.edges | batch.edges.mT if self.two_way else batch.edges
        adjacent = (edges | (numbers == numbers[:, None])).to(past.dtype)
        from_past = batch.question_edges[..., None].to(past.dtype)
        from_target = from_past * self.two_way

        past_in, past_out = self.f_receiver(past), self.f_sender(past)
        now_in, now_out = self.f_receiver(current)[:, :, None], self.f_sender(current)[:, :, None]
        between_past = (past_in[:, :, None] + past_out[:, None]).relu() * adjacent[..., None]
        to_past = torch.einsum("bkj,bijd->bkid", is_past, between_past)
        to_past = to_past + (past_in[:, None] + now_out).relu() * from_target
        to_past = to_past / ((is_past @ adjacent.mT)[..., None] + from_target).clamp(min=1)
        to_target = ((now_in + past_out[:, None]).relu() * from_past).sum(2, keepdim=True)
        to_target = (to_target + (now_in + now_out).relu()) / (from_past.sum(2, keepdim=True) + 1)

        e_k = torch.where(is_target, to_target, to_past * is_past[..., None])
        e = e_k.sum(2, keepdim=True) / batch.targets.clamp(min=1)[..., None, None]
        nodes = batch.packing((is_past.bool() | is_target[..., 0]).flatten(1))
        own, near, whole = (nodes.pack(x.flatten(1, 2)) for x in (m, e_k, e.expand_as(m)))
        return nodes.unpack(self.norm(own + self.g(torch.cat([own, near, whole], -1)))).view_as(m)


class _PathTransformer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.layer, self.norm = EncoderLayer(config), nn.LayerNorm(config.width)

    def forward(self, batch: Batch, m: Tensor, paths: Tensor) -> Memory:
        """Equation 13: G̃ [B, K * S, d]."""
        steps = m.gather(2, paths[..., None].expand(-1, -1, -1, m.size(-1)))
        steps = steps + position_code(torch.arange(paths.size(2), device=m.device), m.size(-1))
        turns = torch.where(paths > 0, batch.targets[..., None], 0).flatten(1)
        real = batch.packing(turns)
        states = self.layer(real.pack(steps.flatten(1, 2)), real.own_turn_mask(causal=False))
        return Memory.for_own_turn(real.unpack(self.norm(states)), turns)
