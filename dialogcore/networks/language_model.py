"""A Hugging Face causal language model, run on input embeddings with any masks and positions."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from dialogcore.networks import packed_attention
from dialogcore.networks.dropout import Dropout
from dialogcore.networks.kept_casts import is_fixed, keep_casts, kept_cast
from dialogcore.networks.packed_attention import PackedPass, Segment, additive_mask
from dialogcore.runtime import devices
from dialogcore.runtime.hugging_face import MODEL_OPTIONS, loading, split_layers

# What models without a stated limit get. It is GPT-2's.
_DEFAULT_POSITIONS = 1024
_SLIDING = "sliding_attention"
_PART_ROWS = 4
# A packed pass switches the model's attention, which another thread's pass would then use.
_ONE_PASS_AT_A_TIME = threading.Lock()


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
    """Give how many tokens a model may read."""
    return getattr(config, "max_position_embeddings", None) or _DEFAULT_POSITIONS


def _centred(weights: Tensor) -> Tensor:
    # GPT-2's logits lie near -100, where bfloat16 is coarse. The softmax ignores this shift.
    return (weights - weights.detach().mean(0)).bfloat16()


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
        is_plain = self.body.config._attn_implementation == "sdpa"
        self.can_pack: bool = is_plain and whole.is_backend_compatible()
        """Whether `packed` can stand in for the model's own attention."""
        # On a CPU, fused attention is slower in bfloat16 than plain matrix products.
        if (device := devices.choose_device()).type == "cpu" and devices.has_bfloat16(device):
            self.body.set_attn_implementation("eager")
        for path, module in list(self.body.named_modules()):
            if isinstance(module, nn.Dropout):
                self.body.set_submodule(path, Dropout(module.p))
        keep_casts(self.body)
        self.train()

    @property
    def embed(self) -> nn.Embedding:
        return self.body.get_input_embeddings()

    def forward(self, x: Tensor, positions: Tensor, visible: Tensor, cache: Any = None) -> Tensor:
        """Give states [B, L, d]. `visible` [B, 1, L, cached + L] says what each token may see."""
        if self.can_pack and x.is_cpu and len(x) == 1 and cache is None:
            return self.packed(x[0], positions[0], [Segment(None, visible[0, 0])])[None]
        with _ONE_PASS_AT_A_TIME, devices.large_matrix_precision(x.device):
            return self._states(x, positions, visible, cache)

    def packed(self, x: Tensor, positions: Tensor, segments: list[Segment]) -> Tensor:
        """Give the states [N, d] of the segments' new tokens, which lie end to end in `x`."""
        from transformers import AttentionInterface

        # Here, since a replica gets its model by pickle, in a process that has registered nothing.
        AttentionInterface.register(packed_attention.NAME, packed_attention.packed_attention)
        config = self.body.config
        with _ONE_PASS_AT_A_TIME, devices.large_matrix_precision(x.device):
            own, config._attn_implementation = config._attn_implementation, packed_attention.NAME
            try:
                return self._run(x[None], positions[None], packed_pass=PackedPass(segments))[0]
            finally:
                config._attn_implementation = own

    def _states(self, x: Tensor, positions: Tensor, visible: Tensor, cache: Any) -> Tensor:
        window, kinds = (getattr(self.config, k, None) for k in ("sliding_window", "layer_types"))
        masks = {
            kind: additive_mask(visible, window if kind == _SLIDING else None)
            for kind in set(kinds or [_SLIDING])
        }
        # A model with several kinds of layers takes a mask for each.
        mask = masks if len(masks) > 1 else masks.popitem()[1]
        return self._run(x, positions, cache, attention_mask=mask)

    def _run(self, x: Tensor, positions: Tensor, cache: Any = None, **attention: Any) -> Tensor:
        return self.body(
            inputs_embeds=x,
            position_ids=positions.clamp(max=position_limit(self.config) - 1),
            cache=cache,
            use_cache=cache is not None,
            **attention,
        ).last_hidden_state

    def output_weights(self) -> Tensor:
        """Give the output layer's matrix for `log_probabilities`, in the type to compute in."""
        weights = self._exact_weights()
        is_capped = getattr(self.config, "final_logit_softcapping", 0)
        if is_capped or not devices.has_bfloat16(weights.device):
            return weights
        return kept_cast(weights, _centred) if is_fixed(weights) else _centred(weights)

    def _exact_weights(self) -> Tensor:
        return self.embed.weight if self.output_weight is None else self.output_weight

    def log_probabilities(self, states: Tensor, weights: Tensor) -> Tensor:
        return self._normalised(self._products(states, weights))

    def log_probability_parts(self, states: Tensor, weights: Tensor) -> Iterator[Tensor]:
        """Yield them for runs of `states` [N, d], which on a CPU are short enough for its cache."""
        products = self._products(states, weights)
        return map(self._normalised, products.split(_PART_ROWS) if states.is_cpu else [products])

    def _products(self, states: Tensor, weights: Tensor) -> Tensor:
        scale = getattr(self.config, "logit_scale", 1) / getattr(self.config, "logits_scaling", 1)
        return nn.functional.linear((states * scale).to(weights.dtype), weights)

    def _normalised(self, products: Tensor) -> Tensor:
        logits = products.float()
        if self.output_bias is not None:
            logits = logits + self.output_bias
        if cap := getattr(self.config, "final_logit_softcapping", None):
            logits = (logits / cap).tanh() * cap
        return logits.log_softmax(-1)

    def whole(self) -> Any:
        """Give transformers' model with these weights, the output layer included."""
        from transformers import AutoModelForCausalLM

        whole = AutoModelForCausalLM.from_config(self.config, dtype="float32")
        whole.base_model.load_state_dict(self.body.state_dict())
        head = {"weight": self._exact_weights(), "bias": self.output_bias}
        whole.get_output_embeddings().load_state_dict(
            {name: weight for name, weight in head.items() if weight is not None}
        )
        return whole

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
            expected, unmasked = (
                whole.eval()(read).logits[:, -1].log_softmax(-1)
                for read in (tokens[:, shown], tokens)
            )
            self._states(x[:, :-1], positions[:, :-1], visible[..., :-1, :-1], cache)
            last = self._states(x[:, -1:], positions[:, -1:], visible[..., -1:, :], cache)
            found = self.log_probabilities(last[:, 0], self._exact_weights())
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            return False
        # Rounding varies widely between models, so the measure is the effect of unmasked tokens.
        return bool((found - expected).norm() <= 0.01 * (unmasked - expected).norm())
