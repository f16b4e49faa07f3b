"""A Hugging Face causal language model, run on input embeddings with any masks and positions."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from dialogcore.networks.dropout import Dropout
from dialogcore.runtime import devices
from dialogcore.runtime.hugging_face import MODEL_OPTIONS, loading, split_layers

# What models without a stated limit get. It is GPT-2's.
_DEFAULT_POSITIONS = 1024


def _loading(name: str | Path, setting: str) -> AbstractContextManager[None]:
    return loading(name, setting, "a causal Transformer, such as GPT-2 or Llama,")


def load_tokenizer(name: str | Path, setting: str) -> tuple[Any, Any]:
    """Give the config and tokenizer of the model `name`, which came from the key `setting`."""
    from transformers import AutoConfig, AutoTokenizer

    with _loading(name, setting):
        config, tokenizer = AutoConfig.from_pretrained(name), AutoTokenizer.from_pretrained(name)
        kind = f"it is a {config.model_type} model"
        if config.is_encoder_decoder or config.get_text_config() is not config:
            raise ValueError(f"{kind}, which has an encoder too")
        if not tokenizer.encode("\nA:", add_special_tokens=False) or tokenizer.eos_token_id is None:
            raise ValueError(f"{kind}, and has no tokenizer with an end-of-text token")
    return config, tokenizer


def opening_tokens(tokenizer: Any) -> list[int]:
    """Give the start-of-text token, if the model expects one."""
    return [token for token in tokenizer.encode("")[:1] if token == tokenizer.bos_token_id]


def position_limit(config: Any) -> int:
    """Give how many tokens a model may read. Within its sliding window, that window is no limit."""
    limits = (getattr(config, key, None) for key in ("max_position_embeddings", "sliding_window"))
    return min(filter(None, limits), default=_DEFAULT_POSITIONS)


class LanguageModel(nn.Module):
    """The output layer is held apart, so that it runs on the answers' tokens alone."""

    def __init__(self, name: str | Path, config: Any, pretrained: bool, setting: str) -> None:
        from transformers import AutoModelForCausalLM

        super().__init__()
        # The same function in one kernel, and no dropout where it would rule out fused attention.
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"
        config.update({k: 0.0 for k in ("attn_pdrop", "attention_dropout") if hasattr(config, k)})
        with _loading(name, setting):
            if pretrained:
                whole = AutoModelForCausalLM.from_pretrained(name, config=config, **MODEL_OPTIONS)
            else:
                whole = AutoModelForCausalLM.from_config(config, dtype="float32")
            self.config, self.body, head = config, whole.base_model, whole.get_output_embeddings()
            self.output_weight = None if head.weight is self.embed.weight else head.weight
            self.output_bias = head.bias
            if pretrained and not self._can_branch(whole):
                raise ValueError(
                    f"it is a {config.model_type} model, which doesn't follow the attention masks "
                    "and position ids that keep a dialogue's turns apart"
                )
        # On a CPU, fused attention is slower in bfloat16 than plain matrix products.
        if (device := devices.choose_device()).type == "cpu" and devices.has_bfloat16(device):
            self.body.set_attn_implementation("eager")
        for path, module in list(self.body.named_modules()):
            if isinstance(module, nn.Dropout):
                self.body.set_submodule(path, Dropout(module.p))
        self.train()

    @property
    def embed(self) -> nn.Embedding:
        return self.body.get_input_embeddings()

    def forward(self, x: Tensor, positions: Tensor, visible: Tensor, cache: Any = None) -> Tensor:
        """Give states [B, L, d]. `visible` [B, 1, L, cached + L] says what each token may see."""
        with devices.large_matrix_precision(x.device):
            return self._states(x, positions, visible, cache)

    def _states(self, x: Tensor, positions: Tensor, visible: Tensor, cache: Any) -> Tensor:
        return self.body(
            inputs_embeds=x,
            position_ids=positions.clamp(max=position_limit(self.config) - 1),
            # Every kind of attention takes an additive mask, and only some a boolean one.
            attention_mask=torch.where(visible, 0.0, -torch.inf),
            cache=cache,
            use_cache=cache is not None,
        ).last_hidden_state

    def output_weights(self) -> Tensor:
        """Give the output layer's matrix for `log_probabilities`, in the type to compute in."""
        weights = self._exact_weights()
        is_capped = getattr(self.config, "final_logit_softcapping", 0)
        if is_capped or not devices.has_bfloat16(weights.device):
            return weights
        # GPT-2's logits lie near -100, where bfloat16 is coarse. The softmax ignores this shift.
        return (weights - weights.detach().mean(0)).bfloat16()

    def _exact_weights(self) -> Tensor:
        return self.embed.weight if self.output_weight is None else self.output_weight

    def log_probabilities(self, states: Tensor, weights: Tensor) -> Tensor:
        scale = getattr(self.config, "logit_scale", 1) / getattr(self.config, "logits_scaling", 1)
        logits = nn.functional.linear((states * scale).to(weights.dtype), weights).float()
        if self.output_bias is not None:
            logits = logits + self.output_bias
        if cap := getattr(self.config, "final_logit_softcapping", None):
            logits = (logits / cap).tanh() * cap
        return logits.log_softmax(-1)

    def freeze(self, layers: int, embeddings: bool, setting: str) -> None:
        """Keep the lowest `layers` as they are and, if asked, the embeddings and output layer."""
        lower, _ = split_layers(self.body, layers, setting)
        lower.requires_grad_(False)
        if embeddings:
            for module in self.body.modules():
                if isinstance(module, nn.Embedding):
                    module.requires_grad_(False)
        self._exact_weights().requires_grad_(not embeddings)

    @torch.no_grad()
    def _can_branch(self, whole: Any) -> bool:
        """Tell whether tokens that are masked out, in the input or the cache, have no effect.

        Recurrent layers and ALiBi fail this, as does an output layer of an unknown kind.
        """
        from transformers import DynamicCache

        # GPT-Neo counts its local window in places, which so short a probe can't show.
        if "local" in getattr(self.config, "attention_layers", ()):
            return False
        tokens, shown = torch.arange(10, 22)[None], torch.tensor([1, 1, 1, *[0] * 6, 1, 1, 1]) > 0
        positions, visible = shown.cumsum(0)[None] - 1, shown.expand(12, -1).tril()[None, None]
        x, cache = self.embed(tokens), DynamicCache()
        try:
            expected = whole.eval()(tokens[:, shown]).logits[:, -1].log_softmax(-1)
            self._states(x[:, :-1], positions[:, :-1], visible[..., :-1, :-1], cache)
            last = self._states(x[:, -1:], positions[:, -1:], visible[..., -1:, :], cache)
            found = self.log_probabilities(last[:, 0], self._exact_weights())
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return False
        return torch.allclose(found, expected, rtol=5e-5, atol=1e-4)
