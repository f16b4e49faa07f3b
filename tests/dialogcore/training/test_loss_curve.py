from contextlib import suppress

import pytest
import torch

from dialogcore.training.loop import EpochTraining
from dialogcore.training.loss_curve import listening_to_losses

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


class Counting(EpochTraining):
    """Its loss is the number of the step, counted from 1."""

    def best_epoch(self):
        return self.epochs[-1]

    def train_dataloader(self):
        return self.epoch_batches(lambda: [[0]] * 101, 101, list)

    def training_step(self, share):
        return self.network.weight.sum() * 0 + self.global_step + 1

    def on_train_epoch_end(self):
        self.end_epoch({})

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def curve(folder, last_step=None):
    def on_step(done, _):
        if done == last_step:
            raise InterruptedError

    points = []
    with listening_to_losses(points.append), suppress(InterruptedError):
        Counting(torch.nn.Linear(1, 1), 0, lambda epoch: None).fit(2, folder, False, on_step)
    return points


def test_the_curve_has_the_mean_loss_between_its_points_and_survives_an_interruption(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("TURNPATH_DEVICE", "cpu")
    curve(tmp_path, last_step=110)
    points = curve(tmp_path)
    expected = [(done, done - 1) for done in range(3, 202, 3)] + [(202, 202)]
    assert [(point.done, point.loss) for point in points] == expected
    assert [point.is_replayed for point in points] == [done <= 101 for done, _ in expected]
    assert (points[-1].epoch, points[-1].total) == (2, 202)
