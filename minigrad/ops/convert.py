"""Copying a tensor: to another dtype, to another device, or out to NumPy and Python."""

from __future__ import annotations

import copy as copying
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from minigrad import backend, core
from minigrad._refusals import public
from minigrad.backend import Array, dtypes
from minigrad.backend.devices import Device
from minigrad.core.op import Op

if TYPE_CHECKING:
    from minigrad.core import Tensor


class Copy(Op):
    """y = x, in new memory and perhaps another dtype. The gradient passes, and the walk casts it back."""

    dtype: np.dtype
    order: Literal["C", "K"]  # row by row, or laid out as x is

    def forward(self, x: Array) -> Array:
        return x.astype(self.dtype, order=self.order)

    def backward_x(self, grad: Tensor) -> Tensor:
        return grad


class Move(Op):
    """y = x, on another device. The gradient travels the other way."""

    origin: backend.device
    destination: backend.device

    def forward(self, x: Array) -> Array:
        return backend.move(x, self.destination)

    def backward_x(self, grad: Tensor) -> Tensor:
        return grad.to(self.origin)


def _copy(x: Tensor, dtype: np.dtype | None = None) -> Tensor:
    """A contiguous copy, always."""
    return Copy.apply(x, dtype=x._array.dtype if dtype is None else dtype, order="C")


def _same_layout(x: Tensor, dtype: np.dtype) -> Tensor:
    return Copy.apply(x, dtype=dtype, order="C" if 0 in x._array.strides else "K")


@public
def clone(input: Tensor) -> Tensor:
    return _same_layout(input, input._array.dtype)


@public
def contiguous(input: Tensor) -> Tensor:
    return input if input._array.flags.c_contiguous else _copy(input)


@public
def to(
    input: Tensor,
    *targets: Any,
    device: Device = None,
    dtype: dtypes.dtype | None = None,
    non_blocking: bool = False,
    copy: bool = False,
) -> Tensor:
    """Convert to a dtype, a device, both, or those of another tensor. With nothing to do, return the tensor itself."""
    for target in targets:
        if isinstance(target, dtypes.dtype | type):
            dtype = target  # type: ignore[assignment]
        elif isinstance(target, core.Tensor):
            device, dtype = target.device, target.dtype
        elif isinstance(target, bool):
            raise TypeError("Give non_blocking and copy by keyword.")
        elif target is not None:
            device = target
    out = input
    if dtype is not None and (kind := dtypes.as_numpy(dtype)) != out._array.dtype:
        out = _same_layout(out, kind)
    if device is not None and device is not out.device and not isinstance(out._array, backend.library(device).ndarray):
        out = Move.apply(out, origin=out.device, destination=backend.device(device))
    return clone(out) if copy and out is input else out


def item(x: Tensor) -> Any:
    """The one element, as a Python number."""
    if x._array.size != 1:
        raise RuntimeError(f"A tensor of {x.numel()} elements is not one number. Use .tolist(), .any() or .all().")
    return backend.to_host(x._array).item()


def tolist(x: Tensor) -> Any:
    return backend.to_host(x._array).tolist()


def numpy(x: Tensor, *, force: bool = False) -> np.ndarray:
    """An array that shares the tensor's memory."""
    if force:
        x = x.detach().cpu()
    if x.requires_grad and core.mode.grad_enabled:
        raise RuntimeError("NumPy cannot carry a gradient. To leave the graph on purpose, use .detach().numpy().")
    if x.is_cuda:
        raise TypeError("NumPy cannot read the GPU's memory. Use .cpu().numpy().")
    x._version.lent = True
    return x._array.view()


def deep_copy(x: Tensor, memo: dict[int, Any]) -> Tensor:
    if not x.is_leaf:
        raise RuntimeError("Only leaf tensors can be deep-copied. Copy x.detach() instead, or use x.clone().")
    twin = memo[id(x)] = rebuild(type(x), x._array.copy(), x.requires_grad)
    twin.grad = copying.deepcopy(x.grad, memo)
    vars(twin).update(copying.deepcopy(own_attributes(x), memo))
    return twin


def own_attributes(x: Tensor) -> dict[str, Any]:
    """Those that a user has set on the tensor."""
    return {name: value for name, value in vars(x).items() if name not in core.Tensor.__annotations__}


def rebuild(kind: type[Tensor], array: Array, requires_grad: bool) -> Tensor:
    tensor = core.wrap(array)
    tensor.__class__ = kind
    return tensor.requires_grad_(requires_grad)
