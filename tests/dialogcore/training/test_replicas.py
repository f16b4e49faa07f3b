"""Lightning's DDP on two CPU processes, against one process.

Sizes are odd, so that shares differ and some are empty. Dropout would differ, so it is off.
"""

import multiprocessing
import os
import socket
from dataclasses import replace

import pytest
import torch

import pdc.training
import stm.training
from dialogcore.errors import TurnpathError
from dialogcore.runtime.devices import replica_count
from dialogcore.training.loss_curve import listening_to_losses
from pdc.config import ModelConfig, TrainingConfig
from stm import config
from tests.pdc.support import random_dialogue, write_causal_model
from tests.stm.support import no_vectors, planted, small_config

pytestmark = [
    pytest.mark.filterwarnings("ignore:::lightning"),
    pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="needs two cores"),
]


def train_pdc(folder, on_epoch):
    dialogues = [random_dialogue(seed) for seed in range(14)]
    for dialogue in dialogues:
        for number, turn in enumerate(dialogue.turns, start=1):
            turn.paths += [[number, earlier] for earlier in turn.question_edges]
    model = ModelConfig(width=16, heads=2, min_word_count=1, dropout=0, path_dropout=0)
    settings = TrainingConfig(epochs=2, dialogues_per_batch=3)
    return pdc.training.train([dialogues[:7]], [dialogues[7:]], model, settings, folder, on_epoch)


def train_stm(folder, on_epoch):
    settings = config.TrainingConfig(epochs=2, examples_per_batch=3, negatives=2)
    model = replace(small_config("none"), dropout=0)
    corpora = planted(10, 0), planted(7, 1)
    return stm.training.train(*corpora, model, settings, no_vectors, folder, on_epoch)


def adam_moments(folder):
    """The running mean and root mean square of each weight's gradients, as [2, weights]."""
    (checkpoint,) = folder.rglob("last.ckpt")
    state = torch.load(checkpoint)["optimizer_states"][0]["state"]
    mean, square = (
        torch.cat([state[number][name].flatten() for number in sorted(state)])
        for name in ("exp_avg", "exp_avg_sq")
    )
    return torch.stack([mean, square.sqrt()])


@pytest.fixture
def in_float64(tmp_path, monkeypatch):
    """Here and in spawned replicas. In float32, Adam makes full steps of rounding noise."""
    code = "import torch as t; t.set_default_dtype(t.double); t.Tensor.float = t.Tensor.double"
    (tmp_path / "sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(torch.Tensor, "float", torch.Tensor.double, raising=False)
    torch.set_default_dtype(torch.double)
    yield
    torch.set_default_dtype(torch.float)


@pytest.mark.usefixtures("in_float64")
@pytest.mark.parametrize("train", [train_pdc, train_stm])
def test_two_replicas_give_the_losses_and_scores_of_one(train, tmp_path, monkeypatch):
    """An example that was scored twice, or not at all, would shift these means."""
    monkeypatch.setenv("TURNPATH_DEVICE", "cpu")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    one, two, curve_of_one, curve_of_two = [], [], [], []
    with listening_to_losses(curve_of_one.append):
        alone = train(tmp_path / "one", one.append).network.state_dict()
    monkeypatch.setenv("TURNPATH_REPLICAS", "2")

    def callback(epoch):
        two.append(epoch)
        children.append(len(multiprocessing.active_children()))

    children = []
    with listening_to_losses(curve_of_two.append):
        together = train(tmp_path / "two", callback).network.state_dict()
    assert len(curve_of_one) > 2
    assert [p.loss for p in curve_of_two] == pytest.approx([p.loss for p in curve_of_one], rel=1e-9)
    assert children[0] == 2
    assert len(one) == 2
    assert two == [pytest.approx(epoch, rel=1e-9) for epoch in one]
    # Adam's steps hide a wrong scale of the gradients, but its moments show it for every weight.
    moments = adam_moments(tmp_path / "one")
    tolerance = 1e-8 * moments.abs().max().item()
    torch.testing.assert_close(adam_moments(tmp_path / "two"), moments, rtol=0, atol=tolerance)
    torch.testing.assert_close(together, alone, rtol=0, atol=1e-7)


@pytest.mark.parametrize("asked", ["0", "two", "100000"])
def test_a_bad_count_of_replicas_is_refused(monkeypatch, asked):
    monkeypatch.setenv("TURNPATH_REPLICAS", asked)
    with pytest.raises(TurnpathError, match=f"TURNPATH_REPLICAS is '{asked}'"):
        replica_count(torch.device("cpu"))


def test_two_replicas_tune_a_language_model_as_one_does(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNPATH_DEVICE", "cpu")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
    folder = write_causal_model(tmp_path / "llama", "llama")
    model = small_config("none", name="tfidf", language_model=folder)
    settings = config.TrainingConfig(language_model_learning_rate=1e-9)
    for replicas in "12":
        monkeypatch.setenv("TURNPATH_REPLICAS", replicas)
        corpora = planted(9, 0), planted(7, 1)
        stm.training.train(*corpora, model, settings, no_vectors, tmp_path / replicas)
    one, two = (adam_moments(tmp_path / replicas) for replicas in "12")
    # Wide enough for bfloat16, which a processor may train in.
    assert (two - one).norm() < 0.03 * one.norm()
