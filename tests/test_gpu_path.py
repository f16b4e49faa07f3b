"""What can be known of the GPU path on any machine, and what a GPU must then confirm.

They need only the models' own libraries, so this file has its own fixtures.
"""

import copy
from contextlib import contextmanager

import pytest
import torch

from dialogcore.runtime import devices
from pdc.config import SearchConfig, TrainingConfig
from pdc.data.batching import collate, training_rows
from pdc.inference.search import decode
from pdc.training import joint_loss, loss_sums
from stm.data import batching
from stm.model.baselines.dual_encoders import DME
from stm.model.cubes import bucket, bucketed_conv2d
from stm.model.encoders import run_recurrent
from stm.rescoring.rescorer import Rescorer, token_log_likelihoods
from stm.training import ranking_loss
from tests.pdc.support import random_dialogue, random_network, write_gpt2
from tests.stm.support import NETWORKS, planted, scores_of, small_config, untrained, write_encoder

CUDA = torch.device("cuda")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

PDC_STEPS = {
    "generated": ({}, "generated"),
    "ground_truth": ({"copy_words": False}, "ground_truth"),
    "random": ({"paths": "random"}, "generated"),
    "last": ({"paths": "last"}, "generated"),
    "gpt2": ({}, "generated"),
}


@pytest.fixture(scope="module")
def tiny_gpt2(tmp_path_factory):
    return write_gpt2(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="module")
def encoder_folder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(params=[*PDC_STEPS, *(name for name in NETWORKS if name != "tfidf")])
def step(request, tiny_gpt2, encoder_folder, tmp_path):
    """A network, and a function from a copy of it and a device to a training loss."""
    if request.param in PDC_STEPS:
        changes, decoder_path = PDC_STEPS[request.param]
        network = random_network(gpt2=tiny_gpt2 if request.param == "gpt2" else None, **changes)
        batch = collate(training_rows(map(random_dialogue, range(3)), network.rows))

        def loss(network, device):
            sums = loss_sums(network, batch.to(device), TrainingConfig(decoder_path=decoder_path))
            return joint_loss(sums, sums)

        return network, loss
    corpus = planted(4, 0, none_share=0.5)
    model = untrained(small_config(encoder_folder, **NETWORKS[request.param]), offers_none=True)
    batch = batching.collate(corpus.examples, model.read(corpus.texts, tmp_path / "features"))
    return model.network, lambda network, device: ranking_loss(network, batch.to(device)).mean()


def test_a_training_step_never_reads_from_its_device(step):
    """Meta tensors hold no values, so whatever would make the host wait for a GPU fails."""
    network, loss = step
    network.train().to("meta")
    loss(network, torch.device("meta")).backward()
    assert all(weight.grad.is_meta for weight in network.parameters())


def test_mixed_precision_stays_near_float32(step, monkeypatch):
    network, loss = step
    cpu = torch.device("cpu")
    exact = loss(network, cpu)
    for module in ("pdc.training", "stm.training"):
        monkeypatch.setattr(f"{module}.mixed_precision", lambda _: torch.autocast("cpu"))
    # oneDNN has no bfloat16 kernels for older processors.
    with torch.backends.mkldnn.flags(enabled=False):
        mixed = loss(network, cpu)
        mixed.backward()
    # DME is an LSTM and sums, and autocast applies to neither.
    assert (mixed == exact) == isinstance(network, DME)
    torch.testing.assert_close(mixed, exact, rtol=0.05, atol=0.02)
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_tuning_a_rescorer_never_reads_from_its_device(tiny_gpt2):
    model = Rescorer(small_config("none", language_model=tiny_gpt2)).model.train().to("meta")
    token_log_likelihoods(model, [1, 2], [[3], [4, 5]], model.output_weights()).sum().backward()
    assert all(weight.grad.is_meta for weight in model.parameters())


def test_paths_are_the_same_if_their_end_is_not_looked_for(monkeypatch):
    network = random_network()
    batch = collate(training_rows(map(random_dialogue, range(8)), network.rows))
    looked = network(batch, true_paths=False)
    monkeypatch.setattr("pdc.model.path_generator._should_check_for_end", lambda paths: False)
    torch.testing.assert_close(vars(network(batch, true_paths=False)), vars(looked))


def test_mixed_precision_leaves_out_cudnn_attention_and_recurrent_layers():
    cell, states, lengths = torch.nn.LSTM(4, 4), torch.randn(5, 4).bfloat16(), torch.tensor([2, 3])
    with devices.bfloat16_autocast(torch.device("cpu")):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
        assert torch.backends.cuda.mem_efficient_sdp_enabled()
        mixed = run_recurrent(cell, states, lengths)
    assert torch.backends.cuda.cudnn_sdp_enabled()
    torch.testing.assert_close(mixed, run_recurrent(cell, states.float(), lengths), atol=0, rtol=0)


def test_bucketed_convolution_has_few_shapes_and_the_same_values():
    sizes = range(32, 32_768)
    assert len(set(map(bucket, sizes))) == 41
    assert all(size <= bucket(size) < 1.25 * size for size in sizes)
    sheet, filters, bias = torch.randn(1, 3, 37, 9), torch.randn(2, 3, 3, 3), torch.randn(2)
    expected = torch.nn.functional.conv2d(sheet, filters, bias, padding=1)
    torch.testing.assert_close(bucketed_conv2d(sheet, filters, bias, padding=1), expected)


@contextmanager
def no_host_sync():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_gpu
def test_gpu_trains_as_the_cpu_does_and_is_not_waited_for(step):
    network, loss = step
    on_gpu = copy.deepcopy(network).cuda()
    torch.testing.assert_close(
        loss(on_gpu, CUDA).cpu(), loss(network, torch.device("cpu")), rtol=0.05, atol=0.02
    )
    with no_host_sync():
        loss(on_gpu.train(), CUDA).backward()


@needs_gpu
@pytest.mark.parametrize("decoder", ["mtn", "gpt2"])
def test_gpu_decodes_as_the_cpu_does(decoder, tiny_gpt2, monkeypatch):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)
    dialogues = [random_dialogue(seed, turns=1) for seed in range(3)]
    network = random_network(gpt2=tiny_gpt2 if decoder == "gpt2" else None)
    batch = collate(training_rows(dialogues, network.rows))
    expected = decode(network, batch, SearchConfig())
    assert decode(network.cuda(), batch.to(CUDA), SearchConfig()) == expected


@needs_gpu
@pytest.mark.parametrize("name", NETWORKS)
def test_gpu_ranks_as_the_cpu_does(name, encoder_folder, tmp_path):
    model, corpus = untrained(small_config(encoder_folder, **NETWORKS[name])), planted(4, 0)
    expected = scores_of(model, corpus, tmp_path)
    model.network.cuda()
    torch.testing.assert_close(scores_of(model, corpus, tmp_path), expected, rtol=0.01, atol=0.01)


@needs_gpu
def test_sending_goes_through_pinned_memory():
    with no_host_sync():
        sent = devices.send(torch.arange(3), CUDA)
    assert sent.tolist() == [0, 1, 2]
