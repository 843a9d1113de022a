"""Cross-entropy: how surprised the model is by the right class."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from minigrad import backend, core
from minigrad._refusals import public, refuse
from minigrad.backend import Array, across_cores, dtypes, row_max, row_sum
from minigrad.ops.arguments import Shape
from minigrad.ops.compare import keep
from minigrad.ops.fused.base import Fused, blank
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
        losses, totals = row_losses(logits, target, self.smoothing, odds := blank(logits))
        self.kept = odds, totals
        return losses

    def backward_logits(self, grad: Array, target: Array) -> Array:
        if self.kept is None:  # the first pass through a retained graph used it up
            self.forward(*self._saved_arrays([0, 1]))
        (odds, totals), self.kept = self.kept, None  # often the largest array of all, so the gradient takes its place
        return odds_to_gradient(odds, totals, target, self.smoothing, grad)


def row_losses(logits: Array, target: Array, smoothing: float, odds: Array) -> tuple[Array, Array]:
    """Each row's loss, ln Σ exp(x) − Σ q x, and its total odds. `odds` gets exp(x − max x), and may be `logits`."""

    def of_block(logits: Array, target: Array, odds: Array, expected: Array, totals: Array) -> None:
        shifted = np.subtract(logits, row_max(logits), out=odds)
        expected[:, 0] = shifted[_each_row(shifted), target[:, 0]]
        if smoothing:
            expected[...] = (1 - smoothing) * expected + smoothing / logits.shape[1] * row_sum(shifted)
        totals[...] = row_sum(np.exp(shifted, out=odds))

    expected, totals = (blank(logits, (len(logits), 1)) for _ in range(2))
    across_cores(of_block, logits, target[:, None], odds, expected, totals)
    return (np.log(totals) - expected)[:, 0], totals


def odds_to_gradient(odds: Array, totals: Array, target: Array, smoothing: float, grad: Array) -> Array:
    """Overwrite each row of odds with its `grad` times p − q."""

    def of_block(odds: Array, factor: Array, even_share: Array) -> None:
        odds *= factor
        if smoothing:
            odds -= even_share

    column = grad[:, None]
    across_cores(of_block, odds, column / totals, column * (smoothing / odds.shape[1]), size=odds.size // 2)
    odds[_each_row(odds), target] -= (1 - smoothing) * grad
    return odds


def _each_row(x: Array) -> Array:
    return backend.library(backend.device_of(x)).arange(len(x))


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
    classes, counted = read_target("cross_entropy", input.shape, target, ignore_index)
    if weight is None:
        losses = CrossEntropy.for_input(logits).apply(logits, classes, smoothing=smoothing)
        return _reduced(keep(losses, counted), count_of(counted, input), input, reduction)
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
    classes, counted = read_target("nll_loss", input.shape, target, ignore_index)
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


def read_target(name: str, shape: Shape, target: Tensor, ignore_index: int) -> tuple[Tensor, Tensor]:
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


def count_of(counted: Tensor, like: Tensor) -> Tensor:
    return core.wrap(counted._array.sum().astype(like._array.dtype))


def _reduced(losses: Tensor, count: Tensor | int, x: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        return losses.reshape(_row_shape(x.shape))
    return losses.sum() / count if reduction == "mean" else losses.sum()
