"""What can be known of the GPU path on any machine, and what a GPU must then confirm.

They need only the models' own libraries, so this file has its own fixtures.
"""

import copy
import random
import threading
from contextlib import contextmanager
from itertools import islice
from types import SimpleNamespace

import pytest
import torch

import stm.training
from dialogcore.networks.likelihoods import TokenTree, token_log_likelihoods
from dialogcore.runtime import devices
from dialogcore.runtime.batch_sizes import batch_tokens
from dialogcore.training.batches import Batches
from pdc.config import SearchConfig, TrainingConfig
from pdc.data.batching import collate, training_rows
from pdc.data.row_stream import SHARDS_HELD, RowStream
from pdc.inference.answering import search_batches
from pdc.inference.search import decode
from pdc.training import joint_loss, loss_sums
from stm.data import batching
from stm.losses import hybrid_loss
from stm.model.baselines.dual_encoders import DME
from stm.model.cubes import bucket, bucketed_conv2d
from stm.model.encoders import run_recurrent
from stm.rescoring.rescorer import Rescorer
from stm.training import ranking_loss
from tests.pdc.support import random_dialogue, random_network, word_rows, write_gpt2
from tests.stm.support import (
    EVERY_NETWORK,
    HYBRID,
    planted,
    scores_of,
    small_config,
    untrained,
    write_encoder,
)

CUDA = torch.device("cuda")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

PDC_STEPS = {
    "generated": ({}, "generated"),
    "ground_truth": ({"copy_words": False}, "ground_truth"),
    "random": ({"paths": "random"}, "generated"),
    "last": ({"paths": "last"}, "generated"),
    "gpt2": ({}, "generated"),
    "path": ({"history": "path"}, "generated"),
    "gpt2_path": ({"history": "path"}, "generated"),
}
STEPS = [*PDC_STEPS, *(name for name in EVERY_NETWORK if name != "tfidf")]
# In the others, what the network chooses decides the size of what it computes next.
never_waiting = pytest.mark.parametrize(
    "step", [name for name in STEPS if name not in ("path", "gpt2_path", "hybrid")], indirect=True
)


@pytest.fixture(scope="module")
def tiny_gpt2(tmp_path_factory):
    return write_gpt2(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture(scope="module")
def encoder_folder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(params=STEPS)
def step(request, tiny_gpt2, encoder_folder, tmp_path):
    """A network, and a function from a copy of it and a device to a training loss."""
    if request.param in PDC_STEPS:
        changes, decoder_path = PDC_STEPS[request.param]
        network = random_network(gpt2=tiny_gpt2 if "gpt2" in request.param else None, **changes)
        batch = collate(training_rows(map(random_dialogue, range(3)), network.rows))

        def loss(network, device):
            sums = loss_sums(network, batch.to(device), TrainingConfig(decoder_path=decoder_path))
            return joint_loss(sums, sums)

        return network, loss
    corpus = planted(4, 0, none_share=0.5)
    config = small_config(encoder_folder, **EVERY_NETWORK[request.param])
    model = untrained(config, offers_none=True)
    texts = model.read(corpus.texts, tmp_path / "features")
    if request.param == "hybrid":
        (shared,) = batching.collate_shared(corpus.examples, texts)

        def all_negatives(network, device):
            with stm.training.mixed_precision(device):
                return hybrid_loss(network, shared.to(device), hard_negatives=5).mean()

        return model.network, all_negatives
    batch = batching.collate(corpus.examples, texts)
    return model.network, lambda network, device: ranking_loss(network, batch.to(device)).mean()


@never_waiting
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
    assert all(w.grad.isfinite().all() for w in network.parameters() if w.requires_grad)


def test_tuning_a_rescorer_never_reads_from_its_device(tiny_gpt2):
    model = Rescorer(small_config("none", language_model=tiny_gpt2)).model.train().to("meta")
    token_log_likelihoods(model, [TokenTree([1], [[2], [3, 2]], [[3], [4, 5]])]).sum().backward()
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


def test_pretrained_models_fetch_no_kernels_when_their_mode_changes(encoder_folder):
    network = untrained(small_config(encoder_folder, **HYBRID)).network
    assert network.transformer.use_kernels is False


def test_for_a_gpu_batches_are_collated_ahead_and_resume_at_the_next_one(monkeypatch):
    monkeypatch.setattr("dialogcore.training.batches.on_gpu", lambda: True)
    collated = [threading.Event() for _ in range(20)]

    def batches():
        return Batches(lambda: ([n] for n in range(20)), 12, lambda g: collated[g[0]].set() or g[0])

    first, second = batches(), batches()
    given = list(islice(first, 3))
    assert collated[4].wait(60) and not collated[11].is_set()
    second.load_state_dict(first.state_dict())
    assert [*given, *second] == [(n, 1) for n in range(12)] == list(second)


@pytest.mark.parametrize(("room", "fewest", "most"), [(10**6, 0, 0), (500, 1, 2 * SHARDS_HELD - 1)])
def test_for_a_gpu_rows_are_kept_as_far_as_they_fit(room, fewest, most, monkeypatch):
    shards, made = [[random_dialogue(seed)] for seed in range(2 * SHARDS_HELD)], []

    def epoch(stream):
        made.clear()
        return [[row.dialogue.dialogue_id for row in g] for g in stream.groups(3, random.Random(0))]

    expected = epoch(RowStream(shards, word_rows))
    monkeypatch.setattr("pdc.data.row_stream.on_gpu", lambda: True)
    monkeypatch.setattr("pdc.data.row_stream._WORDS_KEPT_FOR_A_GPU", room)
    assert epoch(RowStream(shards, lambda *own: made.append(own) or word_rows(*own))) == expected
    assert fewest <= len(made) <= most


@pytest.mark.parametrize(("gibibytes", "scale"), [(4, 1), (24, 2), (79, 8), (140, 8)])
def test_batches_of_answers_grow_with_a_gpus_memory(gibibytes, scale, monkeypatch):
    card = SimpleNamespace(total_memory=gibibytes * 2**30)
    monkeypatch.setattr("dialogcore.runtime.batch_sizes.on_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda: card)
    rows = word_rows(random_dialogue(0), [1]) * 500
    assert len(next(search_batches(rows, SearchConfig()))) == 48 * scale
    assert batch_tokens() == 16_000 * scale


def test_mps_is_used_only_if_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert devices.choose_device().type != "mps"
    monkeypatch.setenv("TURNPATH_DEVICE", "mps")
    assert devices.choose_device().type == "mps"


@contextmanager
def no_host_sync():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_gpu
def test_gpu_trains_as_the_cpu_does_after_validating(step):
    network, loss = step
    on_gpu = copy.deepcopy(network).cuda()
    torch.testing.assert_close(
        loss(on_gpu, CUDA).cpu(), loss(network, torch.device("cpu")), rtol=0.05, atol=0.02
    )
    loss(on_gpu.train(), CUDA).backward()
    assert all(w.grad.isfinite().all() for w in on_gpu.parameters() if w.requires_grad)


@needs_gpu
@never_waiting
def test_gpu_is_not_waited_for(step):
    network, loss = step
    loss(network.cuda().train(), CUDA)
    with no_host_sync():
        loss(network, CUDA).backward()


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
@pytest.mark.parametrize("name", EVERY_NETWORK)
def test_gpu_ranks_as_the_cpu_does(name, encoder_folder, tmp_path):
    model, corpus = untrained(small_config(encoder_folder, **EVERY_NETWORK[name])), planted(4, 0)
    expected = scores_of(model, corpus, tmp_path)
    model.network.cuda()
    torch.testing.assert_close(scores_of(model, corpus, tmp_path), expected, rtol=0.01, atol=0.01)


@needs_gpu
def test_sending_goes_through_pinned_memory():
    with no_host_sync():
        sent = devices.send(torch.arange(3), CUDA)
    assert sent.tolist() == [0, 1, 2]
