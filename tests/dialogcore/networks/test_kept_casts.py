import copy

import pytest
import torch
from torch import nn

from dialogcore.networks.kept_casts import keep_casts, kept_cast


def run(layers):
    with torch.autocast("cpu"), torch.backends.mkldnn.flags(enabled=False):
        return layers(torch.linspace(-1, 1, 24).view(3, 8))


def test_results_follow_training_and_loading_to_the_bit():
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 8))
    plain[1].requires_grad_(False)
    kept, start = copy.deepcopy(plain), copy.deepcopy(plain.state_dict())
    keep_casts(kept)

    def outputs(layers):
        adam, found = torch.optim.Adam(layers.parameters(), 0.1, fused=True), []
        for _ in range(2):
            with torch.inference_mode():
                found.append(run(layers))
            run(layers).sum().backward()
            adam.step()
        with torch.no_grad():
            found.append(run(layers))
            layers.load_state_dict(start)
            return torch.stack([*found, run(layers)])

    expected = outputs(plain)
    assert len(expected.unique(dim=0)) == 3
    assert torch.equal(outputs(kept), expected)


@pytest.mark.parametrize("is_inference", [False, True])
def test_a_weight_is_converted_once(is_inference):
    with torch.inference_mode(is_inference):
        weight = torch.ones(2)
    assert kept_cast(weight) is kept_cast(weight)
