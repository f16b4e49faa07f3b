"""Convolution over few distinct shapes, because cuDNN plans anew for each one."""

from torch import Tensor
from torch.nn import functional as F

_SMALLEST_STEP = 8


def bucket(size: int) -> int:
    """Round a size up to one of four steps between two powers of two, or to a multiple of 8."""
    step = max(2 ** size.bit_length() // 8, _SMALLEST_STEP)
    return size + -size % step


def bucketed_conv2d(sheet: Tensor, filters: Tensor, bias: Tensor | None, padding: int) -> Tensor:
    """Give `conv2d` with "same" `padding`, on a sheet that zeros fill up to a bucket's size."""
    rows, columns = sheet.shape[-2:]
    padded = F.pad(sheet, (0, bucket(columns) - columns, 0, bucket(rows) - rows))
    return F.conv2d(padded, filters, bias, padding=padding)[..., :rows, :columns]
