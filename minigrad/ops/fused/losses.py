"""Cross-entropy: how surprised the model is by the right class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from minigrad import backend, core
from minigrad._refusals import public, refuse
from minigrad.backend import (
    Array,
    across_cores,
    column_sum,
    dtypes,
    evenly,
    keep_where,
    matmul,
    on_host,
    row_max,
    row_sum,
)
from minigrad.ops.arguments import Shape
from minigrad.ops.compare import keep
from minigrad.ops.fused.base import Fused, blank
from minigrad.ops.fused.layers import linear
from minigrad.ops.index import derived
from minigrad.ops.promotion import require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor

CHUNK_ROWS = 256  # at least, or the products would be slow
CHUNK_LOGITS = {True: 2**21, False: 2**26}  # on the CPU and on the GPU


class CrossEntropy(Fused):
    """For each row, L = −Σ q ln p, where p = softmax(x). So dL/dx = p − q: the prediction minus the truth.

    The truth q is 1 − ε at the target, plus ε spread evenly over all the classes (Szegedy et al., 2016).
    """

    smoothing: float

    def definition(self, logits: Tensor, target: Tensor) -> Tensor:
        surprise = -logits.log_softmax(-1)  # [rows, classes]
        loss = surprise.gather(1, target[:, None])[:, 0]
        return (1 - self.smoothing) * loss + self.smoothing * surprise.mean(-1) if self.smoothing else loss

    def forward(self, logits: Array, target: Array) -> Array:
        self.kept = blank(logits)
        return _losses(logits, target, self.smoothing, odds=self.kept)

    def backward_logits(self, grad: Array, target: Array) -> Array:
        if self.kept is None:  # the first pass through a retained graph used it up
            self.forward(self._saved_array(0), target)
        odds, self.kept = self.kept, None  # often the largest array of all, so the gradient takes its place
        return _odds_to_gradient(odds, target, self.smoothing, grad)


class LinearCrossEntropy(Fused):
    """The sum of the cross-entropies of the counted rows of X Wᵀ + b, without ever holding all of those logits.

    The sum's gradient is one number, which only scales all the others. So forward finishes with each chunk of rows
    while it has their logits, gradients included, and backward merely scales them.
    """

    smoothing: float
    needs: Sequence[bool]  # whether x, the weight and the bias will want gradients

    def definition(self, x: Tensor, weight: Tensor, bias: Tensor, target: Tensor, counted: Tensor) -> Tensor:
        return keep(CrossEntropy.apply(x @ weight.mT + bias, target, smoothing=self.smoothing), counted).sum()

    def forward(self, x: Array, weight: Array, bias: Array, target: Array, counted: Array) -> Array:
        losses, grad_x, grad_weight, grad_bias = [], [], None, None
        for chunk in evenly(len(x), -(-len(x) // max(CHUNK_ROWS, CHUNK_LOGITS[on_host(x)] // len(weight)))):
            logits = matmul(x[chunk], weight.T, plus=bias if bias.ndim else None)
            losses.append(self._chunk_losses(logits, target[chunk], counted[chunk]))
            grad = logits
            if self.needs[0]:
                grad_x.append(matmul(grad, weight))
            if self.needs[1]:
                grad_weight = _accumulate(grad_weight, matmul(grad.T, x[chunk]))
            if self.needs[2]:
                grad_bias = _accumulate(grad_bias, column_sum(grad))
        self.kept = np.concatenate(grad_x) if grad_x else None, grad_weight, grad_bias
        return keep_where(np.concatenate(losses), counted).sum()

    def backward(self, grad: Array) -> list[Array]:
        return [None if each is None else each * grad for each in self.kept] + [None, None]

    def _chunk_losses(self, logits: Array, target: Array, counted: Array) -> Array:
        """Each row's loss. If any gradient is needed, that of the logits takes their place."""
        losses = _losses(logits, target, self.smoothing, odds=logits)
        if any(self.needs):
            _odds_to_gradient(logits, target, self.smoothing, counted.astype(logits.dtype))
        return losses


def _losses(logits: Array, target: Array, smoothing: float, odds: Array) -> Array:
    """Each row's loss, ln Σ exp(x) − Σ q x. Leaves exp(x − max x) in `odds`, which may be the logits' own memory."""

    def of_block(logits: Array, target: Array, odds: Array) -> Array:
        shifted = np.subtract(logits, row_max(logits), out=odds)
        expected = shifted[_each_row(shifted), target[:, 0]][:, None]
        if smoothing:
            expected = (1 - smoothing) * expected + smoothing / logits.shape[1] * row_sum(shifted)
        return np.log(row_sum(np.exp(shifted, out=odds))) - expected

    return np.concatenate(across_cores(of_block, logits, target[:, None], odds))[:, 0]


def _odds_to_gradient(odds: Array, target: Array, smoothing: float, grad: Array) -> Array:
    """Overwrite each row of odds with its `grad` times p − q."""

    def of_block(odds: Array, grad: Array) -> None:
        odds *= grad / row_sum(odds)
        if smoothing:
            odds -= grad * (smoothing / odds.shape[1])

    across_cores(of_block, odds, grad[:, None], size=odds.size // 2)
    odds[_each_row(odds), target] -= (1 - smoothing) * grad
    return odds


def _each_row(x: Array) -> Array:
    return backend.library(backend.device_of(x)).arange(len(x))


def _accumulate(total: Array, term: Array) -> Array:
    return term if total is None else np.add(total, term, out=total)


@public
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: None = None,
    ignore_index: int = -100,
    reduce: None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`input` holds logits, [rows, classes, ...]. `target` holds a class for each row, or probabilities like input."""
    _check_options("cross_entropy", input, weight, size_average, reduce, reduction)
    if not 0 <= label_smoothing <= 1:
        raise RuntimeError(f"label_smoothing must be between 0 and 1, but got {label_smoothing}.")
    logits, smoothing = _by_row(input), float(label_smoothing)
    if target.is_floating_point() and target.shape == input.shape:
        if ignore_index >= 0:
            raise RuntimeError("ignore_index needs class indices as the target, not probabilities.")
        truth = _by_row(target) * (1 - smoothing) + smoothing / logits.shape[1]
        losses = -(logits.log_softmax(1) * (truth if weight is None else truth * weight)).sum(1)
        return _reduced(losses, len(losses), input, reduction)
    classes, counted = _classes("cross_entropy", input.shape, target, ignore_index)
    if weight is None:
        losses = CrossEntropy.for_input(logits).apply(logits, classes, smoothing=smoothing)
        return _reduced(keep(losses, counted), _count(counted, input), input, reduction)
    surprise = -logits.log_softmax(1) * weight
    losses = surprise.gather(1, classes[:, None])[:, 0]
    if smoothing:
        losses = (1 - smoothing) * losses + smoothing * surprise.mean(1)
    return _reduced(keep(losses, counted), keep(weight[classes], counted).sum(), input, reduction)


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
    usual = input.shape[1:] == linear_weight.shape[1:] and not target.is_floating_point() and weight is None
    usual = usual and (linear_bias is None or linear_bias.shape == linear_weight.shape[:1]) and len(linear_weight) > 0
    if not (usual and reduction in ("mean", "sum") and 0 <= label_smoothing <= 1):
        logits = linear(input, linear_weight, linear_bias)
        return cross_entropy(logits, target, weight, None, ignore_index, None, reduction, label_smoothing)
    require_floats("linear_cross_entropy", *operands)
    classes, counted = _classes("linear_cross_entropy", (len(input), len(linear_weight)), target, ignore_index)
    needs = [core.mode.grad_enabled and x.requires_grad for x in operands]
    op = LinearCrossEntropy.for_input(input)
    total = op.apply(*operands, classes, counted, smoothing=float(label_smoothing), needs=needs)
    if reduction == "sum":
        return total
    count = _count(counted, input)
    return keep(total, count) / count  # if no row counts, the mean is NaN, but no NaN must flow back


@public
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: None = None,
    ignore_index: int = -100,
    reduce: None = None,
    reduction: str = "mean",
) -> Tensor:
    """The second half of cross-entropy: `input` holds log-probabilities already."""
    _check_options("nll_loss", input, weight, size_average, reduce, reduction)
    classes, counted = _classes("nll_loss", input.shape, target, ignore_index)
    importance = counted if weight is None else keep(weight[classes], counted)
    losses = -_by_row(input).gather(1, classes[:, None])[:, 0] * importance
    return _reduced(keep(losses, counted), importance.sum(), input, reduction)


def _check_options(
    name: str, x: Tensor, weight: Tensor | None, size_average: None, reduce: None, reduction: str
) -> None:
    if size_average is not None or reduce is not None:
        refuse("size_average and reduce", "Use reduction='mean', 'sum' or 'none'.")
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', but got {reduction!r}.")
    if x.ndim == 0:
        raise ValueError(f"{name} needs an input of shape [rows, classes], but got a single number.")
    require_floats(name, *([x] if weight is None else [x, weight]))
    if weight is not None and weight.shape != (classes := x.shape[min(1, x.ndim - 1)],):
        raise RuntimeError(f"{name} needs a weight for each of {classes} classes, but got shape {list(weight.shape)}.")


def _by_row(x: Tensor) -> Tensor:
    """[classes] or [batch, classes, ...] as [rows, classes]."""
    return x if x.ndim == 2 else x[None] if x.ndim == 1 else x.movedim(1, -1).flatten(0, -2)


def _row_shape(shape: Shape) -> Shape:
    return (shape[0], *shape[2:]) if len(shape) > 1 else ()


def _classes(name: str, shape: Shape, target: Tensor, ignore_index: int) -> tuple[Tensor, Tensor]:
    """For logits of this shape: each row's class, with 0 standing in for the ignored ones, and which rows count."""
    if target.shape != _row_shape(shape) and not (len(shape) == 1 and target.shape == (1,)):
        raise (ValueError if target.shape[:1] != shape[:1] else RuntimeError)(
            f"{name} reads logits of shape {list(shape)} as [rows, classes, ...], so the target must have shape "
            f"{list(_row_shape(shape))}, not {list(target.shape)}. For [batch, length, classes], use "
            "input.flatten(0, 1) and target.flatten()."
        )
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise RuntimeError(f"{name} needs class indices of int64, but got {target.dtype}. Convert them with .long().")
    flat = target._array.reshape(-1).astype(np.int64, copy=False)
    counted = flat != ignore_index
    classes = flat * counted
    backend.check_range(classes, 0, shape[min(1, len(shape) - 1)], "target class")
    return derived(core.wrap(classes), target), core.wrap(counted)


def _count(counted: Tensor, like: Tensor) -> Tensor:
    return core.wrap(counted._array.sum().astype(like._array.dtype))


def _reduced(losses: Tensor, count: Tensor | int, x: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        return losses.reshape(_row_shape(x.shape))
    return losses.sum() / count if reduction == "mean" else losses.sum()
