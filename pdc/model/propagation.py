"""Equations 12 and 13: features spread over each target turn's graph, then along its path."""

import torch
from torch import Tensor, nn

from pdc.model.attention import EncoderLayer, Memory, position_code
from pdc.model.config import ModelConfig
from pdc.model.context import Context
from pdc.model.inputs import Batch


class Propagation(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        # f is one layer on [m_k; m_j], split in two so that no pair is ever concatenated.
        self.f_receiver, self.f_sender = (
            nn.Linear(width, width),
            nn.Linear(width, width, bias=False),
        )
        self.g = nn.Sequential(
            nn.Linear(3 * width, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.Dropout(config.dropout),
        )
        self.along_path = EncoderLayer(config)
        self.graph_norm, self.path_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def over_graph(self, batch: Batch, context: Context) -> Tensor:
        """Equation 12: M̃ [B, K, T+1, d], where [b, k, j] is turn j in the graph at target k.

        A message between two past turns is the same for every target, so it is computed once.
        """
        past, current = context.past, context.current
        numbers = torch.arange(past.size(1), device=past.device)
        is_past = ((numbers > 0) & (numbers < batch.targets[..., None])).to(past.dtype)
        is_target = (numbers == batch.targets[..., None])[..., None]
        adjacent = (batch.edges | batch.edges.mT | (numbers == numbers[:, None])).to(past.dtype)
        asked = batch.question_edges[..., None].to(past.dtype)

        past_in, past_out = self.f_receiver(past), self.f_sender(past)
        now_in, now_out = self.f_receiver(current)[:, :, None], self.f_sender(current)[:, :, None]
        between_past = (past_in[:, :, None] + past_out[:, None]).relu() * adjacent[..., None]
        to_past = torch.einsum("bkj,bijd->bkid", is_past, between_past)
        to_past = to_past + (past_in[:, None] + now_out).relu() * asked
        to_past = to_past / ((is_past @ adjacent)[..., None] + asked).clamp(min=1)
        to_target = ((now_in + past_out[:, None]).relu() * asked).sum(2, keepdim=True)
        to_target = (to_target + (now_in + now_out).relu()) / (asked.sum(2, keepdim=True) + 1)

        m = torch.where(is_target, current[:, :, None], past[:, None])
        e_k = torch.where(is_target, to_target, to_past * is_past[..., None])
        e = e_k.sum(2, keepdim=True) / batch.targets.clamp(min=1)[..., None, None]
        return self.graph_norm(m + self.g(torch.cat([m, e_k, e.expand_as(m)], dim=-1)))

    def forward(self, batch: Batch, context: Context, paths: Tensor) -> list[Memory]:
        """M̃ and, by equation 13, G̃, each visible to its own target turn alone."""
        graph = self.over_graph(batch, context)
        targets, width = batch.targets[..., None], graph.size(-1)
        numbers = torch.arange(1, graph.size(2), device=graph.device)
        graph_turns = torch.where(numbers <= targets, targets, 0).flatten(1)

        steps = graph.gather(2, paths[..., None].expand(*paths.shape, width))
        steps = steps + position_code(torch.arange(paths.size(2), device=graph.device), width)
        path_turns = torch.where(paths > 0, targets, 0).flatten(1)
        path = self.path_norm(self.along_path(steps.flatten(1, 2), path_turns))
        return [
            Memory.for_own_turn(graph[:, :, 1:].flatten(1, 2), graph_turns),
            Memory.for_own_turn(path, path_turns),
        ]
