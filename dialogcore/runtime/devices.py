"""Where the network runs. It is no tracked param, so a change of machine rebuilds nothing."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from dialogcore.errors import TurnpathError

_ALL_BUT_CUDNN = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def choose_device() -> torch.device:
    """Give a CUDA GPU if there is one, unless TURNPATH_DEVICE says otherwise."""
    asked = os.environ.get("TURNPATH_DEVICE", "").lower()
    available = ["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]
    # Last, since it has never been tried: it is used only if it is asked for.
    available += ["mps"] if torch.backends.mps.is_available() else []
    if asked and asked not in available:
        raise TurnpathError(
            f"TURNPATH_DEVICE is '{asked}', but this machine offers {' or '.join(available)}."
        )
    return torch.device(asked or available[0])


def on_gpu() -> bool:
    """Tell whether networks run on a CUDA GPU, which the host must keep supplied with work."""
    return choose_device().type == "cuda"


def gpu_count() -> int:
    """Give the number of this machine's GPUs, or 0 if TURNPATH_DEVICE asks for the CPU."""
    is_refused = os.environ.get("TURNPATH_DEVICE", "").lower() == "cpu"
    return 0 if is_refused or not torch.cuda.is_available() else torch.cuda.device_count()


def replica_count(device: torch.device) -> int:
    """Give the number of processes that train together, which TURNPATH_REPLICAS sets."""
    asked = os.environ.get("TURNPATH_REPLICAS") or "1"
    most = {"cuda": torch.cuda.device_count(), "cpu": os.cpu_count()}.get(device.type) or 1
    if not asked.isdecimal() or not 1 <= int(asked) <= most:
        units = "cores" if device.type == "cpu" else "GPUs"
        raise TurnpathError(
            f"TURNPATH_REPLICAS is '{asked}'. Set it to a whole number from 1 to {most}, the "
            f"count of this machine's {units}."
        )
    return int(asked)


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Do `tensor.to(device)` through pinned memory, so that the host need not wait for a GPU."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    if device.type == "mps" and tensor.dtype == torch.float64:
        tensor = tensor.float()
    return tensor.to(device)


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """Autocast to bfloat16 on a GPU that has it. With float32's range, it needs no loss scaling."""
    if device.type == "cuda" and has_bfloat16(device):
        return bfloat16_autocast(device)
    return nullcontext()


def large_matrix_precision(device: torch.device) -> AbstractContextManager[object]:
    """Autocast on a CPU too. There, only a pretrained model's matrices repay their conversion."""
    return bfloat16_autocast(device) if has_bfloat16(device) else nullcontext()


@contextmanager
def bfloat16_autocast(device: torch.device) -> Iterator[None]:
    """Autocast without cuDNN's attention, which takes 16-bit inputs and plans each shape anew."""
    with torch.autocast(device.type, torch.bfloat16), sdpa_kernel(_ALL_BUT_CUDNN):
        yield


def has_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware has bfloat16. Where it is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
