"""Fused ops whose fast half is a CUDA kernel, from backend/kernels. Each inherits its definition.

The kernels compute again in backward what the array code keeps, because on a GPU arithmetic is cheaper than memory.
"""

from minigrad.backend import Array, column_sum
from minigrad.backend.kernels import for_each_row
from minigrad.ops.fused.base import Fused, blank, rows
from minigrad.ops.fused.layers import LayerNorm
from minigrad.ops.fused.linear_loss import LinearCrossEntropy
from minigrad.ops.fused.losses import CrossEntropy
from minigrad.ops.fused.probabilities import Softmax


class SoftmaxKernel(Softmax):
    def forward(self, x: Array) -> Array:
        out = blank(x)
        for_each_row("softmax_forward", [x], [out])
        return out

    def backward_x(self, grad: Array, out: Array) -> Array:
        grad_x = blank(out)
        for_each_row("softmax_backward", [grad, out], [grad_x])
        return grad_x


class LayerNormKernel(LayerNorm):
    def forward(self, x: Array, weight: Array, bias: Array) -> Array:
        out, self.kept = blank(x), (blank(x, x.shape[:-1]), blank(x, x.shape[:-1]))  # the means and the scales
        for_each_row("layer_norm_forward", [x, weight, bias], [out, *self.kept], self.eps)
        return out

    def backward(self, grad: Array, x: Array, weight: Array) -> list[Array]:  # type: ignore[override]
        grad_x, weight_terms = blank(x), blank(x)
        for_each_row("layer_norm_backward", [grad, x, weight, *self.kept], [grad_x, weight_terms])
        return [grad_x, column_sum(rows(weight_terms)), column_sum(rows(grad))]


class CrossEntropyKernel(CrossEntropy):
    def forward(self, logits: Array, target: Array) -> Array:
        losses, *self.kept = _losses_peaks_and_totals(logits, target, self.smoothing)
        return losses

    def backward_logits(self, grad: Array, logits: Array, target: Array) -> Array:  # type: ignore[override]
        grad_logits = blank(logits)
        for_each_row("cross_entropy_backward", [logits, target, grad, *self.kept], [grad_logits], self.smoothing)
        return grad_logits


class LinearCrossEntropyKernel(LinearCrossEntropy):
    def _chunk_losses(self, logits: Array, target: Array, counted: Array) -> Array:
        losses, peaks, totals = _losses_peaks_and_totals(logits, target, self.smoothing)
        if any(self.wanted):
            grad = counted.astype(logits.dtype)
            for_each_row("cross_entropy_backward", [logits, target, grad, peaks, totals], [logits], self.smoothing)
        return losses


def _losses_peaks_and_totals(logits: Array, target: Array, smoothing: float) -> list[Array]:
    results = [blank(logits, target.shape) for _ in range(3)]
    for_each_row("cross_entropy_forward", [logits, target], results, smoothing)
    return results


WITH_KERNEL: dict[type[Fused], type[Fused]] = {
    Softmax: SoftmaxKernel,
    LayerNorm: LayerNormKernel,
    CrossEntropy: CrossEntropyKernel,
    LinearCrossEntropy: LinearCrossEntropyKernel,
}
