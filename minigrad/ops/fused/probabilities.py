"""Softmax and its logarithm. Adding a constant to a row changes neither, so each first subtracts the row's maximum,
after which exp cannot overflow."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minigrad._refusals import public, refuse
from minigrad.backend import Array, across_cores, dtypes, row_dot, row_max, row_sum
from minigrad.ops.arguments import axis_of
from minigrad.ops.fused.base import Fused, blank
from minigrad.ops.promotion import require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor


class Softmax(Fused):
    """pᵢ = exp(xᵢ) / Σ exp(xⱼ), so dpᵢ/dxⱼ = pᵢ (δᵢⱼ − pⱼ), and with g = dL/dp, dL/dx = p (g − Σ g p)."""

    def definition(self, x: Tensor) -> Tensor:
        odds = _shifted(x).exp()
        return odds / odds.sum(-1, keepdim=True)

    def forward(self, x: Array) -> Array:
        def normalise(x: Array, out: Array) -> None:
            np.exp(np.subtract(x, row_max(x), out=out), out=out)
            out /= row_sum(out)

        across_cores(normalise, x, out := blank(x))
        return out

    def backward_x(self, grad: Array, out: Array) -> Array:
        grad_x = grad - row_dot(grad, out)
        grad_x *= out
        return grad_x


class LogSoftmax(Fused):
    """yᵢ = xᵢ − ln Σ exp(xⱼ), so dyᵢ/dxⱼ = δᵢⱼ − exp(yⱼ), and with g = dL/dy, dL/dx = g − exp(y) Σ g."""

    def definition(self, x: Tensor) -> Tensor:
        x = _shifted(x)
        return x - x.exp().sum(-1, keepdim=True).log()

    def forward(self, x: Array) -> Array:
        out = x - row_max(x)
        out -= np.log(row_sum(np.exp(out)))
        return out

    def backward_x(self, grad: Array, out: Array) -> Array:
        return grad - np.exp(out) * row_sum(grad)


def _shifted(x: Tensor) -> Tensor:
    return x - x.detach().amax(-1, keepdim=True) if x.numel() else x


def _along(op: type[Fused], x: Tensor, dim: int | None, dtype: dtypes.dtype | None) -> Tensor:
    if dim is None:
        refuse("softmax without `dim`", "Name the axis that should sum to 1, usually dim=-1.")
    x, axis = x.to(dtype), axis_of(dim, x.ndim)
    require_floats("softmax", x)
    op = op.for_input(x)
    if axis == x.ndim - 1:
        return op.apply(x).contiguous()
    if x.ndim == 0:
        return op.apply(x[None])[0]
    return op.apply(x.transpose(axis, -1)).transpose(axis, -1).contiguous()


@public
def softmax(input: Tensor, dim: int | None = None, dtype: dtypes.dtype | None = None) -> Tensor:
    return _along(Softmax, input, dim, dtype)


@public
def log_softmax(input: Tensor, dim: int | None = None, dtype: dtypes.dtype | None = None) -> Tensor:
    return _along(LogSoftmax, input, dim, dtype)
