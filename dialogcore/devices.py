"""Where the network runs. It is no tracked param, so a change of machine rebuilds nothing."""

import os

import torch

from dialogcore.errors import TurnpathError


def choose_device() -> torch.device:
    """A CUDA GPU if there is one, unless TURNPATH_DEVICE says otherwise."""
    asked = os.environ.get("TURNPATH_DEVICE", "").lower()
    available = ["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]
    if asked and asked not in available:
        raise TurnpathError(
            f"TURNPATH_DEVICE is '{asked}', but this machine offers {' or '.join(available)}."
        )
    return torch.device(asked or available[0])


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Where it is emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
