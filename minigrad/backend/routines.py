"""Array routines that NumPy and CuPy spell differently, or that NumPy's obvious spelling does slowly or coarsely."""

import contextvars
import functools
import math
from collections.abc import Sequence

import numpy as np

from minigrad.backend.devices import Array, device_of, library, on_host
from minigrad.backend.threads import BLOCK, across_cores

_LONG_SUM = 4096  # terms that float32 can add one by one and still be right to about five digits


# `quiet().run(f, x)` is f(x) without NumPy's warnings: inf and NaN are values like any other. NumPy keeps that setting
# in a context variable, so copying a context that has it is several times quicker than entering np.errstate.
_quiet = contextvars.Context()
_quiet.run(np.seterr, all="ignore")
quiet = _quiet.copy


def erf(x: Array) -> Array:
    if on_host(x):
        from scipy.special import erf
    else:
        from cupyx.scipy.special import erf
    return erf(x)


def keep_where(x: Array, keep: Array) -> Array:
    """np.where(keep, x, 0), several times faster.

    Multiplying the floats by the mask would turn inf into NaN. Multiplying their bits, read as integers, is exact.
    """
    if on_host(x) and x.dtype.kind == "f":
        return (x.view(f"i{x.itemsize}") * keep).view(x.dtype)
    return np.where(keep, x, x.dtype.type(0))


def total(x: Array, axes: tuple[int, ...]) -> Array:
    """x.sum(axes, keepdims=True). NumPy adds pairwise only along memory, so long sums across it use float64."""
    if x.dtype == np.float32 and x.size > _LONG_SUM:
        across = [x.shape[axis] for axis in axes if x.strides[axis] != x.itemsize]
        if math.prod(across) > _LONG_SUM and not (len(axes) == x.ndim and x.flags.c_contiguous):
            return x.sum(axes, dtype=np.float64, keepdims=True).astype(np.float32)
    return x.sum(axes, keepdims=True)


_ones = functools.lru_cache(maxsize=64)(np.ones)


def row_sum(x: Array) -> Array:
    """x.sum(-1, keepdims=True) as a product with ones: NumPy's reductions are slow over short rows."""
    if not on_host(x):
        return x.sum(-1, keepdims=True)
    if x.ndim == 2:
        return x.dot(_ones((x.shape[1], 1), x.dtype))
    return row_sum(x.reshape(math.prod(x.shape[:-1]), x.shape[-1])).reshape(*x.shape[:-1], 1)


def column_sum(x: Array) -> Array:
    """x.sum(0) of a matrix, likewise. A large one goes in blocks, which keeps sums short and BLAS's threads asleep."""
    if not on_host(x):
        return x.sum(0)
    if x.size <= 1.5 * BLOCK and len(x) <= _LONG_SUM:
        return _ones(len(x), x.dtype).dot(x)
    sums = across_cores(
        lambda block: _ones(len(block), x.dtype).dot(block), x, size=max(x.size, len(x) * BLOCK // _LONG_SUM)
    )
    return np.sum(sums, 0, np.float64).astype(x.dtype)


def row_dot(x: Array, y: Array) -> Array:
    """(x * y).sum(-1, keepdims=True), without making the product if the rows are long."""
    return np.vecdot(x, y)[..., None] if on_host(x) and x.shape[-1] >= 64 else row_sum(x * y)


def row_max(x: Array) -> Array:
    """x.max(-1, keepdims=True), and -inf for rows of no elements. Many short rows are faster as columns."""
    if x.shape[-1] == 0:
        return np.full_like(x, -np.inf, shape=(*x.shape[:-1], 1))
    if on_host(x) and x.shape[-1] <= 64 and x.size > 4096:
        return x.reshape(-1, x.shape[-1]).T.copy().max(0).reshape(*x.shape[:-1], 1)
    return x.max(-1, keepdims=True)


def add_rows(table: Array, rows: Array, values: Array) -> None:
    """table[rows] += values, for a contiguous 2-D table, where a row that is named twice receives both values."""
    if not on_host(table) and table.itemsize < 4:  # CuPy's add.at lacks the narrow types
        wide = table.astype(np.int32)
        np.add.at(wide, rows, values.astype(np.int32))
        table[...] = wide.astype(table.dtype)
    elif on_host(table):  # NumPy's add.at is fast in one dimension only
        width = table.shape[1]
        np.add.at(table.reshape(-1), (rows[:, None] * width + np.arange(width)).reshape(-1), values.reshape(-1))
    else:
        np.add.at(table, rows, values)


def strided(x: Array, shape: Sequence[int], strides: Sequence[int]) -> Array:
    """A view of x's memory that moves by these numbers of bytes along its axes."""
    return library(device_of(x)).lib.stride_tricks.as_strided(x, tuple(shape), tuple(strides))


def positions_within(base: Array, view: Array) -> np.ndarray:
    """For each element of a view, its position in `base` read row by row.

    Lay out numbers in memory as `base` is laid out, and look at them as `view` looks at `base`.
    """

    def look(memory: np.ndarray, array: Array) -> np.ndarray:
        return strided(memory, array.shape, [stride // array.itemsize * memory.itemsize for stride in array.strides])

    def address(array: Array) -> int:
        return array.ctypes.data if on_host(array) else array.data.ptr

    if view.size == 0:
        return np.zeros(view.shape, np.int64)
    span = sum((size - 1) * stride for size, stride in zip(base.shape, base.strides, strict=True)) // base.itemsize
    memory = np.empty(span + 1, np.int64)
    look(memory, base)[...] = np.arange(base.size).reshape(base.shape)
    return look(memory[(address(view) - address(base)) // base.itemsize :], view).copy()
