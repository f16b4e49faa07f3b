from math import log

import pytest
import torch

from pdc.coreference import ranker
from pdc.evaluation.fitting import OptionBatch, listwise_loss
from pdc.relevance import reply_model


def test_the_loss_by_hand():
    # The first example's options have probabilities 1/2, 1/4 and 1/4, the second's 1/4 and 3/4.
    logits = torch.tensor([2.0, 1, 1, 1, 3]).log()
    right, weights = torch.tensor([1, 1, 0, 1, 0]).bool(), torch.tensor([1, 0.5]).double()
    batch = OptionBatch(torch.zeros(5, 0), right, torch.tensor([3, 2]), weights)
    assert listwise_loss(logits, batch, 0).item() == pytest.approx(log(4 / 3) + log(4) / 2)
    assert listwise_loss(logits, batch, 1).item() == pytest.approx(log(8) / 2 + log(4) / 2)


@pytest.mark.parametrize(
    ("load", "file"),
    [
        (ranker.load_network, ranker.WEIGHTS_FILE),
        (reply_model.fitted_model, reply_model.WEIGHTS_FILE),
    ],
)
def test_saving_the_shipped_weights_gives_their_file(load, file, tmp_path):
    load().save(tmp_path / "weights.json")
    assert (tmp_path / "weights.json").read_text() == file.read_text()
