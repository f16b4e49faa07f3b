import pytest
import torch
from transformers import AutoModelForCausalLM

from dialogcore.networks.language_model import LanguageModel, load_tokenizer, position_limit
from dialogcore.networks.packed_attention import KeyValueCache, Segment
from tests.pdc.support import write_causal_model

WINDOWED = {"num_key_value_heads": 1, "head_dim": 16, "max_position_embeddings": 99}


def load(folder):
    return LanguageModel(folder, load_tokenizer(folder, "setting")[0], True, "setting").eval()


@pytest.mark.parametrize("bfloat16", [False, True])
@pytest.mark.parametrize(
    ("kind", "layers"),
    [("mistral", {}), ("gemma3_text", {"layer_types": ["sliding_attention", "full_attention"]})],
)
@torch.no_grad()
def test_a_sliding_window_is_followed_and_is_no_limit(
    kind, layers, bfloat16, tmp_path, monkeypatch
):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: bfloat16)
    model = load(write_causal_model(tmp_path, kind, sliding_window=4, **WINDOWED, **layers))
    assert position_limit(model.config) == 99
    # Another branch's tokens lie between these, and must not count towards the window.
    tokens, shown = torch.arange(20, 34), torch.tensor([1] * 8 + [0] * 4 + [1] * 2) > 0
    published = AutoModelForCausalLM.from_pretrained(tmp_path).base_model
    expected = published(tokens[None, shown]).last_hidden_state[0]
    x, positions, visible = model.embed(tokens), shown.cumsum(0) - 1, shown.expand(14, -1).tril()
    cache, parts = KeyValueCache(14), (slice(0, 9), slice(9, 14))
    packed = [
        model.packed(x[own], positions[own], [Segment(cache, visible[own, : own.stop])])
        for own in parts
    ]
    for found in (model(x[None], positions[None], visible[None, None])[0], torch.cat(packed)):
        torch.testing.assert_close(found[shown], expected, rtol=0, atol=0.1 if bfloat16 else 1e-5)


def test_a_model_is_not_refused_for_its_rounding_errors(tmp_path):
    # As in pythia-70m, all logits lie far from zero, where float32 is coarse.
    published = AutoModelForCausalLM.from_pretrained(write_causal_model(tmp_path, "gpt_neox"))
    published.get_output_embeddings().weight.data += 1000 * torch.randn(32)
    published.save_pretrained(tmp_path)
    assert load(tmp_path).can_pack


@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_single_row_has_the_gradients_of_the_published_model(bfloat16, tmp_path, monkeypatch):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: bfloat16)
    model = load(write_causal_model(tmp_path, "llama", num_key_value_heads=1))
    published = AutoModelForCausalLM.from_pretrained(tmp_path).base_model
    tokens, visible = torch.arange(20, 34)[None], torch.ones(1, 1, 14, 14, dtype=bool).tril()
    model(model.embed(tokens), tokens - 20, visible)[..., 0].sum().backward()
    published(tokens).last_hidden_state[..., 0].sum().backward()
    for name, weight in published.named_parameters():
        error = (model.body.get_parameter(name).grad - weight.grad).norm() / weight.grad.norm()
        assert error < (0.05 if bfloat16 else 1e-4), name
