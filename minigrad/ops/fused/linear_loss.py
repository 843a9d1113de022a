"""A model's last layer and its cross-entropy as one op. The logits between them are a step's largest array."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from minigrad import core
from minigrad._refusals import public, refuse
from minigrad.backend import Array, column_sum, evenly, keep_where, matmul, on_host
from minigrad.ops.compare import keep
from minigrad.ops.fused.base import Fused
from minigrad.ops.fused.layers import linear
from minigrad.ops.fused.losses import CrossEntropy, count_of, cross_entropy, odds_to_gradient, read_target, row_losses
from minigrad.ops.promotion import require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor

CPU_LOGITS, GPU_LOGITS = 2**21, 2**26  # in a chunk
FEWEST_ROWS = 256  # however many classes there are, or the products would be slow


class LinearCrossEntropy(Fused):
    """The sum of the cross-entropies of the counted rows of X Wᵀ + b, without ever holding all of those logits.

    The sum's gradient is one number, which only scales all the others. So forward finishes with each chunk of rows
    while it has their logits, gradients included, and backward merely scales them.
    """

    smoothing: float
    wanted: Sequence[bool]  # whether x, the weight and the bias will want gradients

    def definition(self, x: Tensor, weight: Tensor, bias: Tensor, target: Tensor, counted: Tensor) -> Tensor:
        return keep(CrossEntropy.apply(x @ weight.mT + bias, target, smoothing=self.smoothing), counted).sum()

    def forward(self, x: Array, weight: Array, bias: Array, target: Array, counted: Array) -> Array:
        height = max(FEWEST_ROWS, (CPU_LOGITS if on_host(x) else GPU_LOGITS) // len(weight))
        losses, grad_x, grad_weight, grad_bias = [], [], None, None
        for chunk in evenly(len(x), math.ceil(len(x) / height)):
            grad = logits = matmul(x[chunk], weight.T, plus=bias if bias.ndim else None)
            losses.append(self._chunk_losses(logits, target[chunk], counted[chunk]))  # and fills in grad
            if self.wanted[0]:
                grad_x.append(matmul(grad, weight))
            if self.wanted[1]:
                grad_weight = _accumulate(grad_weight, matmul(grad.T, x[chunk]))
            if self.wanted[2]:
                grad_bias = _accumulate(grad_bias, column_sum(grad))
        self.kept = np.concatenate(grad_x) if grad_x else None, grad_weight, grad_bias
        return keep_where(np.concatenate(losses), counted).sum()

    def backward(self, grad: Array) -> list[Array]:
        return [None if each is None else each * grad for each in self.kept] + [None, None]

    def _chunk_losses(self, logits: Array, target: Array, counted: Array) -> Array:
        """Each row's loss. If any gradient is needed, that of the logits takes their place."""
        losses, totals = row_losses(logits, target, self.smoothing, odds=logits)
        if any(self.wanted):
            odds_to_gradient(logits, totals, target, self.smoothing, counted.astype(logits.dtype))
        return losses


def _accumulate(total: Array, term: Array) -> Array:
    return term if total is None else np.add(total, term, out=total)


@public
def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
) -> Tensor:
    """cross_entropy(linear(input, ...), target). For the mean or sum over class indices, it is one thrifty op."""
    if input.ndim not in (1, 2):
        raise RuntimeError(f"linear_cross_entropy takes [rows, features], not {list(input.shape)}. Use .flatten(0, 1).")
    if linear_weight.ndim != 2:
        refuse("a linear_weight that is not [classes, features]", "Call linear, and then cross_entropy.")
    ignore_index = -100 if ignore_index is None else ignore_index
    operands = [input, linear_weight, input.new_zeros(()) if linear_bias is None else linear_bias]
    usual = not target.is_floating_point() and weight is None and reduction in ("mean", "sum")
    if not (usual and 0 <= label_smoothing <= 1 and _shapes_fit(input, linear_weight, linear_bias)):
        logits = linear(input, linear_weight, linear_bias)  # these two also have all the error messages
        return cross_entropy(logits, target, weight, None, ignore_index, None, reduction, label_smoothing)
    require_floats("linear_cross_entropy", *operands)
    classes, counted = read_target("linear_cross_entropy", (len(input), len(linear_weight)), target, ignore_index)
    wanted = [core.mode.grad_enabled and x.requires_grad for x in operands]
    op = LinearCrossEntropy.for_input(input)
    total = op.apply(*operands, classes, counted, smoothing=float(label_smoothing), wanted=wanted)
    if reduction == "sum":
        return total
    count = count_of(counted, input)
    return keep(total, count) / count  # if no row counts, the mean is NaN, but no NaN must flow back


def _shapes_fit(x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    classes, features = weight.shape
    return classes > 0 and x.shape[1:] == (features,) and (bias is None or bias.shape == (classes,))
