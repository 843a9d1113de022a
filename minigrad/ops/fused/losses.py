"""Cross-entropy: how surprised the model is by the right class."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minigrad import backend
from minigrad._refusals import public, refuse
from minigrad.backend import Array, dtypes, row_max, row_sum
from minigrad.ops.compare import keep
from minigrad.ops.fused.base import Fused
from minigrad.ops.index import derived
from minigrad.ops.promotion import require_floats

if TYPE_CHECKING:
    from minigrad.core import Tensor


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
        shifted = logits - row_max(logits)
        expected = np.take_along_axis(shifted, target[:, None], 1)  # Σ q x
        if self.smoothing:
            expected = (1 - self.smoothing) * expected + self.smoothing / logits.shape[1] * row_sum(shifted)
        odds = np.exp(shifted, out=shifted)
        total = row_sum(odds)
        self.kept = odds, total
        return (np.log(total) - expected).reshape(-1)

    def backward_logits(self, grad: Array, target: Array) -> Array:
        (odds, total), grad = self.kept, grad[:, None]
        count, classes = odds.shape
        grad_logits = odds * (grad / total)
        if self.smoothing:
            grad_logits -= grad * (self.smoothing / classes)
        each_row = backend.library(backend.device_of(odds)).arange(count)
        grad_logits[each_row, target] -= (1 - self.smoothing) * grad[:, 0]
        return grad_logits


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
    classes, counted = _classes("cross_entropy", input, target, ignore_index)
    if weight is None:
        losses = CrossEntropy.apply(logits, classes, smoothing=smoothing)
        return _reduced(keep(losses, counted), counted.sum(), input, reduction)
    surprise = -logits.log_softmax(1) * weight
    losses = surprise.gather(1, classes[:, None])[:, 0]
    if smoothing:
        losses = (1 - smoothing) * losses + smoothing * surprise.mean(1)
    return _reduced(keep(losses, counted), keep(weight[classes], counted).sum(), input, reduction)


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
    classes, counted = _classes("nll_loss", input, target, ignore_index)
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


def _row_shape(x: Tensor) -> tuple[int, ...]:
    return (x.shape[0], *x.shape[2:]) if x.ndim > 1 else ()


def _classes(name: str, x: Tensor, target: Tensor, ignore_index: int) -> tuple[Tensor, Tensor]:
    """Each row's class, with 0 standing in for the ignored ones, and which rows count."""
    if target.shape != _row_shape(x) and not (x.ndim == 1 and target.shape == (1,)):
        raise (ValueError if target.shape[:1] != x.shape[:1] else RuntimeError)(
            f"{name} reads an input of shape {list(x.shape)} as [rows, classes, ...], so the target must have shape "
            f"{list(_row_shape(x))}, not {list(target.shape)}. For [batch, length, classes], use input.flatten(0, 1) "
            "and target.flatten()."
        )
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise RuntimeError(f"{name} needs class indices of int64, but got {target.dtype}. Convert them with .long().")
    flat = target.flatten().long()
    counted = flat != ignore_index
    classes = derived(flat * counted, target)
    backend.check_range(classes._array, 0, x.shape[min(1, x.ndim - 1)], "target class")
    return classes, counted


def _reduced(losses: Tensor, count: Tensor | int, x: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        return losses.reshape(_row_shape(x))
    return losses.sum() / count if reduction == "mean" else losses.sum()
