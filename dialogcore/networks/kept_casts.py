"""bfloat16 copies of the weights that aren't being trained.

Autocast converts those anew in every pass. On a CPU that takes longer than a short pass's products.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.weak import WeakIdKeyDictionary

# Outside the modules, so that no copy is saved, cloned or moved with them.
_copies = WeakIdKeyDictionary()


def is_fixed(weight: Tensor) -> bool:
    """Tell whether this is a CPU's weight that gets no gradient from the pass at hand."""
    return weight.is_cpu and not (weight.requires_grad and torch.is_grad_enabled())


def kept_cast(weight: Tensor, convert: Callable[[Tensor], Tensor] = Tensor.bfloat16) -> Tensor:
    """Give `convert(weight)` for a fixed weight. It is computed again only if that has changed."""
    state = weight.data_ptr(), weight.is_inference() or weight._version
    if _copies.get(weight, [None])[0] != state:
        # A copy that is made in validation may be used in training.
        with torch.inference_mode(False):
            _copies[weight] = state, convert(weight.detach())
    return _copies[weight][1]


def _drop_trained(*_: object) -> None:
    """Fused optimisers change a weight without raising its version."""
    for weight in [weight for weight in _copies if weight.requires_grad]:
        del _copies[weight]


register_optimizer_step_post_hook(_drop_trained)


class _Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        is_kept = torch.is_autocast_enabled("cpu") and is_fixed(self.weight)
        return nn.functional.linear(
            x, kept_cast(self.weight) if is_kept else self.weight, self.bias
        )


def keep_casts(model: nn.Module) -> None:
    """Make the model's linear layers keep their casts. Their results stay the same to the bit."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear
