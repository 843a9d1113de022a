"""A tensor as text, in the form that PyTorch prints."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad import backend
from minigrad.backend import dtypes

if TYPE_CHECKING:
    from minigrad.core import Tensor

_WIDTH, _MOST_SHOWN, _EDGE = 80, 1000, 3
_PREFIX = "tensor("


def describe(x: Tensor) -> str:
    values = backend.to_host(x._array)
    notes = [f"device='{x.device}'"] if x.is_cuda else []
    if values.size == 0 and values.ndim != 1:
        notes.append(f"size={values.shape}")
    if x.dtype is not dtypes.get_default_dtype() and (x.dtype not in (dtypes.int64, dtypes.boolean) or not values.size):
        notes.append(f"dtype={x.dtype}")
    if x.requires_grad:
        notes.append("requires_grad=True" if x.is_leaf else f"grad_fn={x.grad_fn}")
    text = _PREFIX + _elements(values)
    for note in notes:
        fits = len(text.rpartition("\n")[2]) + len(note) + 4 <= _WIDTH
        text += f", {note}" if fits else f",\n{' ' * len(_PREFIX)}{note}"
    return text + ")"


def _elements(values: np.ndarray) -> str:
    shown = values
    if values.size > _MOST_SHOWN:
        shown = values[np.ix_(*(np.r_[:_EDGE, -_EDGE:0] if n > 2 * _EDGE else range(n) for n in values.shape))]
    spell = _float_spelling(shown) if values.dtype.kind == "f" else str
    sized = shown[np.isfinite(shown) & (shown != 0)] if values.dtype.kind == "f" else shown
    width = max(map(len, map(spell, sized.flat)), default=1)
    return np.array2string(
        values,
        max_line_width=_WIDTH + values.ndim - 1,
        separator=", ",
        prefix=_PREFIX,
        formatter={"all": lambda value: spell(value).rjust(width)},
        threshold=_MOST_SHOWN,
        edgeitems=_EDGE,
    ).replace(", ..., ", ",  ..., ")


def _float_spelling(values: np.ndarray) -> Callable[[Any], str]:
    """One form for all the elements: 1., 1.5000 or 1.5000e+09."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)].astype(np.float64))
    if sizes.size and (sizes.max() > 1000 * sizes.min() or sizes.max() > 1e8 or sizes.min() < 1e-4):
        return "{:.4e}".format
    return "{:#.0f}".format if (sizes % 1 == 0).all() else "{:.4f}".format
