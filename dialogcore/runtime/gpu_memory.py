"""Telling the user that a GPU ran out of memory, which is no fault of their data."""

from collections.abc import Iterator
from contextlib import contextmanager

from dialogcore.errors import TurnpathError

# torch.OutOfMemoryError is only the allocator's. CUDA, cuBLAS and cuDNN raise RuntimeError, and a
# spawned replica's error comes back as text. So the message is what they have in common.
_SIGNS = ("CUDA out of memory", "CUDA error: out of memory", "_ALLOC_FAILED")


@contextmanager
def explaining_out_of_memory(work: str, setting: str) -> Iterator[None]:
    """Turn a GPU's lack of memory during `work` into an error that names the `setting` to lower."""
    try:
        yield
    except Exception as error:
        if not any(sign in str(error) for sign in _SIGNS):
            raise
        raise TurnpathError(
            f"The GPU ran out of memory in {work}. Lower {setting}, stop other programs that use "
            "the GPU, or set TURNPATH_DEVICE=cpu."
        ) from None
