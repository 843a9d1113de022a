"""The layers with weights: linear, embedding and layer norm."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from minigrad._refusals import public, refuse
from minigrad.backend import Array, abreast, across_cores, add_rows, column_sum, matmul, on_host, row_dot, row_sum
from minigrad.core.rules import Needs
from minigrad.ops.arguments import integers
from minigrad.ops.fused.base import Fused, blank, rows
from minigrad.ops.index import derived, require_indices
from minigrad.ops.promotion import require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor


class Linear(Fused):
    """Y = X Wᵀ + b, so dL/dX = dL/dY W, dL/dW = dL/dYᵀ X, and dL/db is the sum of the rows of dL/dY."""

    def definition(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        return x @ weight.mT if bias is None else x @ weight.mT + bias

    def forward(self, x: Array, weight: Array, bias: Array = None) -> Array:
        return matmul(rows(x), weight.T, plus=bias).reshape(x.shape[:-1] + (len(weight),))

    def backward_x(self, grad: Array, weight: Array) -> Array:
        return matmul(rows(grad), weight).reshape(self.input_shape)

    def backward_weight(self, grad: Array, x: Array) -> Array:
        return matmul(rows(grad).T, rows(x))

    def backward_bias(self, grad: Array) -> Array:
        return column_sum(rows(grad))

    def _run_rules(self, grad: Array, needs: Needs) -> Sequence[Array]:
        """The two products need nothing from each other, so large ones can run side by side."""
        if False in needs:
            return super()._run_rules(grad, needs)
        x, weight = self._saved_arrays([0, 1])
        rules = [partial(self.backward_x, grad, weight), partial(self.backward_weight, grad, x)]
        if len(needs) == 3:
            rules.append(partial(self.backward_bias, grad))
        return abreast(rules, multiplications=grad.size * x.shape[-1] if on_host(grad) else 0)


class Embedding(Fused):
    """Y = W[ids], so a row of W gets the sum of the gradients wherever its id stood. The padding row gets none."""

    padding: int | None

    def definition(self, weight: Tensor, ids: Tensor) -> Tensor:
        out = weight[ids.flatten()].reshape(*ids.shape, weight.shape[1])
        return out if self.padding is None else out.where((ids != self.padding).unsqueeze(-1), out.detach())

    def forward(self, weight: Array, ids: Array) -> Array:
        return np.take(weight, ids, axis=0)

    def backward_weight(self, grad: Array, ids: Array) -> Array:
        grad_weight = np.zeros_like(grad, shape=self.input_shape, order="C")
        add_rows(grad_weight, ids.reshape(-1), rows(grad))
        if self.padding is not None:
            grad_weight[self.padding] = 0
        return grad_weight


class LayerNorm(Fused):
    """y = w x̂ + b, where x̂ = (x − μ) / σ over the last axis (Ba, Kiros and Hinton, 2016).

    Each x reaches y three ways: directly, through μ, and through σ. With g = w dL/dy, they give the three terms of
    dL/dx = (g − mean(g) − x̂ mean(g x̂)) / σ.
    """

    eps: float

    def definition(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        centred = x - x.mean(-1, keepdim=True)
        variance = (centred * centred).mean(-1, keepdim=True)
        return centred / (variance + self.eps).sqrt() * weight + bias

    def forward(self, x: Array, weight: Array, bias: Array) -> Array:
        def normalise(x: Array, normed: Array, scale: Array, out: Array) -> None:
            np.subtract(x, row_sum(x) / len(weight), out=normed)  # centre first: mean(x²) − μ² would cancel to noise
            np.divide(1, np.sqrt(row_dot(normed, normed) / len(weight) + self.eps), out=scale)
            normed *= scale
            np.multiply(normed, weight, out=out)
            out += bias

        flat = rows(x)
        self.kept, out = (blank(flat), blank(flat, (len(flat), 1))), blank(flat)
        across_cores(normalise, flat, *self.kept, out)
        return out.reshape(x.shape)

    def backward(self, grad: Array, weight: Array) -> list[Array]:
        def send_back(grad: Array, normed: Array, scale: Array, grad_x: Array) -> tuple[Array, Array]:
            terms = grad * normed
            shares = column_sum(terms), column_sum(grad)  # this block's, of dL/dw and dL/db
            g = np.multiply(grad, weight, out=grad_x)
            g -= grad @ averaging  # through μ
            g -= np.multiply(normed, terms @ averaging, out=terms)  # through σ
            g *= scale
            return shares

        averaging = weight[:, None] / len(weight)  # a row times this is the mean of w times that row
        grad_x = blank(rows(grad))
        shares = across_cores(send_back, rows(grad), *self.kept, grad_x)
        return [grad_x.reshape(grad.shape), *(shares[0] if len(shares) == 1 else np.sum(shares, axis=0))]


@public
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    given, sizes = input._array.shape, weight._array.shape
    if not given or len(sizes) not in (1, 2) or given[-1] != sizes[-1]:
        raise RuntimeError(
            f"linear cannot apply a weight of shape {list(sizes)} to an input of shape {list(given)}: the input's "
            "last size must equal in_features, the weight's last size."
        )
    if weight._array.dtype.kind != "f" or len(sizes) == 1 or (bias is not None and bias._array.shape != sizes[:1]):
        return input @ weight.t() if bias is None else input @ weight.t() + bias
    operands = (input, weight) if bias is None else (input, weight, bias)
    require_floats("linear", *operands)
    return Linear.apply(*operands)


@public
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    if max_norm is not None or scale_grad_by_freq or sparse:
        refuse("an embedding's max_norm, scale_grad_by_freq or sparse", "Leave them out; F.normalize bounds a norm.")
    if weight.ndim != 2:
        raise RuntimeError(f"An embedding's weight is [ids, width], but its shape is {list(weight.shape)}.")
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise AssertionError(f"padding_idx {padding_idx} is not one of the embedding's {len(weight)} rows.")
    require_indices("embedding", input, len(weight))
    padding = None if padding_idx is None else padding_idx % len(weight)
    return Embedding.apply(weight, derived(input.long(), input), padding=padding)


@public
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    shape = integers([normalized_shape])
    weight = input.new_ones(shape) if weight is None else weight
    bias = input.new_zeros(shape) if bias is None else bias
    if not shape or not shape == input._array.shape[-len(shape) :] == weight._array.shape == bias._array.shape:
        raise RuntimeError(
            f"layer_norm over {list(shape)} needs an input that ends in those sizes, and a weight and bias of that "
            f"shape; but got {list(input.shape)}, {list(weight.shape)} and {list(bias.shape)}."
        )
    require_floats("layer_norm", input, weight, bias)
    if len(shape) == 1:
        return LayerNorm.for_input(input).apply(input, weight, bias, eps=float(eps))
    flat = layer_norm(input.flatten(-len(shape)), [math.prod(shape)], weight.flatten(), bias.flatten(), eps)
    return flat.reshape(input.shape)
