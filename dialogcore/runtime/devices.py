"""Where the network runs. It is no tracked param, so a change of machine rebuilds nothing."""

import os
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from dialogcore.errors import TurnpathError


def choose_device() -> torch.device:
    """Give a CUDA GPU if there is one, unless TURNPATH_DEVICE says otherwise."""
    asked = os.environ.get("TURNPATH_DEVICE", "").lower()
    available = ["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]
    if asked and asked not in available:
        raise TurnpathError(
            f"TURNPATH_DEVICE is '{asked}', but this machine offers {' or '.join(available)}."
        )
    return torch.device(asked or available[0])


def replica_count(device: torch.device) -> int:
    """Give the number of processes that train together, which TURNPATH_REPLICAS sets."""
    asked = os.environ.get("TURNPATH_REPLICAS") or "1"
    most = torch.cuda.device_count() if device.type == "cuda" else os.cpu_count() or 1
    if not asked.isdecimal() or not 1 <= int(asked) <= most:
        units = "GPUs" if device.type == "cuda" else "cores"
        raise TurnpathError(
            f"TURNPATH_REPLICAS is '{asked}'. Set it to a whole number from 1 to {most}, the "
            f"count of this machine's {units}."
        )
    return int(asked)


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Do `tensor.to(device)` through pinned memory, so that the host need not wait for a GPU."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """Autocast to bfloat16 on a GPU that has it. With float32's range, it needs no loss scaling."""
    if device.type == "cuda" and has_bfloat16(device):
        return torch.autocast("cuda", torch.bfloat16)
    return nullcontext()


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware has bfloat16. Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
