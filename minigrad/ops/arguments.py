"""Reading PyTorch's ways of naming axes and sizes."""

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

Shape: TypeAlias = tuple[int, ...]
Dims: TypeAlias = int | Sequence[int] | None


def axis_of(dim: int, ndim: int) -> int:
    """Count an axis from the front. A 0-d tensor accepts 0 and -1, as if it had one axis."""
    count, dim = ndim or 1, operator.index(dim)
    if not -count <= dim < count:
        raise IndexError(f"Dimension out of range: expected one from {-count} to {count - 1}, but got {dim}.")
    return dim % count


def axes_of(dim: Dims, ndim: int) -> tuple[int, ...]:
    """The axes to reduce: all of them, if none is named."""
    dims = () if dim is None else dim if isinstance(dim, Sequence) else (dim,)
    axes = [axis_of(each, ndim) for each in dims]
    if len(set(axes)) < len(axes):
        raise RuntimeError(f"dim={dim} names the same dimension more than once.")
    return tuple(sorted(axes) if axes and ndim else range(ndim))


def integers(arguments: Sequence[Any], keyword: Sequence[int] | None = None) -> tuple[int, ...]:
    """Read `f(2, 3)`, `f((2, 3))` and `f(size=(2, 3))` alike."""
    if keyword is not None and arguments:
        raise TypeError("Give the sizes by position or by keyword, not both.")
    if keyword is not None:
        arguments = keyword
    elif len(arguments) == 1 and isinstance(arguments[0], (tuple, list)):
        arguments = arguments[0]
    return tuple(map(operator.index, arguments))


def sizes(arguments: Sequence[Any], keyword: Sequence[int] | None = None) -> tuple[int, ...]:
    shape = integers(arguments, keyword)
    if any(size < 0 for size in shape):
        raise RuntimeError(f"A tensor's sizes cannot be negative, but got {list(shape)}.")
    return shape


def broadcasts(shape: Sequence[int], to: Sequence[int]) -> bool:
    """Whether one shape stretches to the other: counting from the last, each of its sizes is the other's, or 1."""
    return len(shape) <= len(to) and all(n in (1, m) for n, m in zip(shape[::-1], to[::-1], strict=False))


class Size(tuple[int, ...]):
    """A tensor's shape."""

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return Size(item) if isinstance(index, slice) else item

    def __repr__(self) -> str:
        return f"minigrad.Size({list(self)})"

    def numel(self) -> int:
        return math.prod(self)
