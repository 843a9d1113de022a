"""Fused ops whose fast half is a CUDA kernel, from backend/kernels. Each inherits its definition.

The kernels compute again in backward what the array code keeps, because on a GPU arithmetic is cheaper than memory.
"""

import numpy as np

from minigrad.backend import Array, column_sum
from minigrad.backend.kernels import for_each_row
from minigrad.ops.fused.base import Fused, rows
from minigrad.ops.fused.layers import LayerNorm
from minigrad.ops.fused.losses import CrossEntropy
from minigrad.ops.fused.probabilities import Softmax


class SoftmaxKernel(Softmax):
    def forward(self, x: Array) -> Array:
        out = _room_like(x)
        for_each_row("softmax_forward", [x], [out])
        return out

    def backward_x(self, grad: Array, out: Array) -> Array:
        grad_x = _room_like(out)
        for_each_row("softmax_backward", [grad, out], [grad_x])
        return grad_x


class LayerNormKernel(LayerNorm):
    def forward(self, x: Array, weight: Array, bias: Array) -> Array:
        out, self.kept = _room_like(x), (_room_per_row(x), _room_per_row(x))  # the means and the scales
        for_each_row("layer_norm_forward", [x, weight, bias], [out, *self.kept], self.eps)
        return out

    def backward(self, grad: Array, x: Array, weight: Array) -> list[Array]:  # type: ignore[override]
        grad_x, weight_terms = _room_like(x), _room_like(x)
        for_each_row("layer_norm_backward", [grad, x, weight, *self.kept], [grad_x, weight_terms])
        return [grad_x, column_sum(rows(weight_terms)), column_sum(rows(grad))]


class CrossEntropyKernel(CrossEntropy):
    def forward(self, logits: Array, target: Array) -> Array:
        losses, self.kept = _room_per_row(logits), (_room_per_row(logits), _room_per_row(logits))  # peaks and totals
        for_each_row("cross_entropy_forward", [logits, target], [losses, *self.kept], self.smoothing)
        return losses

    def backward_logits(self, grad: Array, logits: Array, target: Array) -> Array:  # type: ignore[override]
        grad_logits = _room_like(logits)
        for_each_row("cross_entropy_backward", [logits, target, grad, *self.kept], [grad_logits], self.smoothing)
        return grad_logits


WITH_KERNEL: dict[type[Fused], type[Fused]] = {
    Softmax: SoftmaxKernel,
    LayerNorm: LayerNormKernel,
    CrossEntropy: CrossEntropyKernel,
}


def _room_like(x: Array) -> Array:
    return np.empty_like(x, order="C")


def _room_per_row(x: Array) -> Array:
    return np.empty_like(x, order="C", shape=x.shape[:-1])
