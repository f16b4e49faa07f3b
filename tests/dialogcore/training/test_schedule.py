import pytest
import torch

from dialogcore.training.schedule import warmup_schedule


@pytest.mark.parametrize(
    ("warmup", "rates"),
    [
        (0, [1, 0.8, 0.6, 0.4, 0.2]),
        (1, [1, 1, 0.75, 0.5, 0.25]),
        (2.8, [1 / 3, 2 / 3, 1, 1, 0.5]),
        (5, [0.2, 0.4, 0.6, 0.8, 1]),
        (10, [0.1, 0.2, 0.3, 0.4, 0.5]),
    ],
)
def test_the_rate_rises_and_then_falls_towards_zero(warmup, rates):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    scheduler, seen = warmup_schedule(optimizer, 5, warmup)["lr_scheduler"]["scheduler"], []
    for _ in rates:
        seen.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        scheduler.step()
    assert seen == pytest.approx(rates)
