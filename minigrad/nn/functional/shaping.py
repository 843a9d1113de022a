"""Functions that lay values out: padding and one-hot rows."""

from __future__ import annotations

from collections.abc import Sequence

from minigrad._refusals import public
from minigrad.backend.dtypes import int64
from minigrad.core import Tensor
from minigrad.ops.creation import arange, full
from minigrad.ops.join import cat


@public
def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """`pad` is (before, after) for the last dimension, then for the one before it, and so on. Negative amounts crop."""
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise RuntimeError(f"pad: need two amounts for each of at most {input.ndim} dimensions, got {list(pad)}")
    if mode not in ("constant", "reflect", "replicate", "circular"):
        raise NotImplementedError(f"pad: mode must be 'constant', 'reflect', 'replicate' or 'circular', not {mode!r}")
    if mode != "constant" and value:
        raise RuntimeError(f"pad: mode {mode!r} takes its values from the input, so leave `value` out")
    output = input
    for dim, before, after in zip(reversed(range(input.ndim)), pad[::2], pad[1::2], strict=False):
        if mode == "constant":
            output = _pad_with_value(output, dim, before, after, value or 0)
        else:
            output = _pad_from_input(output, dim, before, after, mode)
    return output if pad else input.clone()


def _pad_with_value(x: Tensor, dim: int, before: int, after: int, value: float) -> Tensor:
    def border(width: int) -> Tensor:
        return full((*x.shape[:dim], max(width, 0), *x.shape[dim + 1 :]), value, dtype=x.dtype, device=x.device)

    start, stop = max(-before, 0), x.shape[dim] - max(-after, 0)
    if start > stop:
        raise RuntimeError(f"pad: ({before}, {after}) crops more than the {x.shape[dim]} values of dimension {dim}")
    return cat([border(before), x.narrow(dim, start, stop - start), border(after)], dim)


def _pad_from_input(x: Tensor, dim: int, before: int, after: int, mode: str) -> Tensor:
    """Map each position, inside the input or beyond it, to the one whose value it takes."""
    if mode == "circular":  # wraps round what is left after cropping
        x = _pad_with_value(x, dim, min(before, 0), min(after, 0), 0)
        before, after = max(before, 0), max(after, 0)
    size, last = x.shape[dim], x.shape[dim] - 1
    if max(before, after) > {"reflect": last, "circular": size}.get(mode, max(before, after)):
        raise RuntimeError(f"pad: dimension {dim} has {size} values, too few for {mode} padding of ({before}, {after})")
    positions = arange(-before, size + after, device=x.device)
    if mode == "reflect":
        return x.index_select(dim, last - (last - positions.abs()).abs())
    return x.index_select(dim, positions % size if mode == "circular" else positions.clamp(0, last))


@public
def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    """[...] of class ids to [..., num_classes] of 0 and 1. By default the largest id is the last class."""
    if input.dtype != int64:
        raise RuntimeError(f"one_hot: class ids must be int64, not {input.dtype}; convert them with .long()")
    if num_classes == -1:
        if input.numel() == 0:
            raise RuntimeError("one_hot: an empty tensor does not show how many classes there are; pass num_classes")
        num_classes = int(input.max()) + 1
    if ((input < 0) | (input >= num_classes)).any():
        raise RuntimeError(f"one_hot: class ids must be at least 0 and less than num_classes={num_classes}")
    return (input.contiguous().unsqueeze(-1) == arange(num_classes, device=input.device)).long()
