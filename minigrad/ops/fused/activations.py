"""GELU and dropout: each multiplies x by a gate, the one smooth and the other random."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from minigrad import core
from minigrad._refusals import public
from minigrad.backend import Array, across_cores, erf, streams
from minigrad.ops.fused.base import Fused
from minigrad.ops.inplace import overwrite
from minigrad.ops.promotion import require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor

A = math.sqrt(2 / math.pi)  # the constants of the tanh approximation
B = 0.044715 * A


class Gelu(Fused):
    """y = x Φ(x), with Φ the standard normal CDF (Hendrycks and Gimpel, 2016), so dy/dx = Φ(x) + x Φ′(x)."""

    def definition(self, x: Tensor) -> Tensor:
        return x * (1 + (x / math.sqrt(2)).erf()) / 2

    def forward(self, x: Array) -> Array:
        def activate(x: Array, gate: Array, out: Array) -> None:
            np.multiply(1 + erf(x / math.sqrt(2)), 0.5, out=gate)
            np.multiply(x, gate, out=out)

        self.kept, out = np.empty_like(x), np.empty_like(x)
        across_cores(activate, x, self.kept, out, intact=0)
        return out

    def backward_x(self, grad: Array, x: Array) -> Array:
        def send_back(x: Array, gate: Array, grad: Array, grad_x: Array) -> None:
            density = np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
            np.multiply(grad, gate + x * density, out=grad_x)

        across_cores(send_back, x, self.kept, grad, grad_x := np.empty_like(x), intact=0)
        return grad_x


class TanhGelu(Fused):
    """y = x s, with s = (1 + tanh u) / 2 and u = A x + B x³ standing in for Φ(x).

    s is the sigmoid of 2u, so dy/dx = s + x s (1 − s) (2A + 6B x²).
    """

    def definition(self, x: Tensor) -> Tensor:
        return x * (1 + (A * x + B * x**3).tanh()) / 2

    def forward(self, x: Array) -> Array:
        def activate(x: Array, gate: Array, out: Array) -> None:
            minus_2u = _quadratic(x, -2 * A, -2 * B, out=gate)
            minus_2u *= x
            divisor = np.exp(minus_2u, out=gate)
            divisor += 1
            np.multiply(x, np.divide(1, divisor, out=gate), out=out)

        self.kept, out = np.empty_like(x), np.empty_like(x)
        across_cores(activate, x, self.kept, out, intact=0)
        return out

    def backward_x(self, grad: Array, x: Array) -> Array:
        def send_back(x: Array, gate: Array, grad: Array, grad_x: Array) -> None:
            slope = _quadratic(x, 2 * A, 6 * B, out=grad_x)
            slope *= x
            slope *= 1 - gate
            slope += 1
            slope *= gate
            slope *= grad

        across_cores(send_back, x, self.kept, grad, grad_x := np.empty_like(x), intact=0)
        return grad_x


def _quadratic(x: Array, a: float, b: float, out: Array) -> Array:
    """a + b x². Working in one array is a quarter quicker than making a new one at each step."""
    np.square(x, out=out)
    out *= b
    out += a
    return out


class Dropout(Fused):
    """y = x m / (1 − p), for a random mask m, which leaves the mean as it was (Srivastava et al., 2014).

    The mask is an input, so the gradient passes through the very same one.
    """

    scale: float

    def definition(self, x: Tensor, mask: Tensor) -> Tensor:
        return x * mask * self.scale

    def forward(self, x: Array, mask: Array) -> Array:
        out = x * mask
        out *= self.scale
        return out

    def backward_x(self, grad: Array, mask: Array) -> Array:
        return self.forward(grad, mask)


@public
def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"approximate must be 'none' or 'tanh', but got {approximate!r}.")
    require_floats("gelu", input)
    return (TanhGelu if approximate == "tanh" else Gelu).apply(input)


def draw_mask(shape: tuple[int, ...], p: float, like: Tensor) -> tuple[Tensor, float]:
    """Which elements survive, and the factor that makes up for the others."""
    if not 0 <= p <= 1:
        raise ValueError(f"The dropout probability must be between 0 and 1, but got {p}.")
    return core.wrap(streams.default_stream().keep_mask(shape, p, like.device)), 1 / (1 - float(p)) if p < 1 else 0.0


@public
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    if p == 0 or (not training and 0 <= p <= 1):
        return input
    if inplace:
        return overwrite(input, dropout, p)
    require_floats("dropout", input)
    mask, scale = draw_mask(input._array.shape, p, input)
    return Dropout.apply(input, mask, scale=scale)
