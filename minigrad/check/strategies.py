"""Hypothesis strategies for testing gradients. Importing this module imports Hypothesis."""

from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy

import minigrad
from minigrad.check._subject import Shape

__all__ = ["broadcastable_shapes", "shapes", "tensors"]


def shapes(*, min_dims: int = 0, max_dims: int = 3, max_side: int = 4) -> st.SearchStrategy[Shape]:
    """Small shapes with no empty axis."""
    return st_numpy.array_shapes(min_dims=min_dims, max_dims=max_dims, max_side=max_side)


def broadcastable_shapes(
    count: int = 2, *, max_dims: int = 3, max_side: int = 4
) -> st.SearchStrategy[tuple[Shape, ...]]:
    """Tuples of `count` shapes that broadcast together."""
    drawn = st_numpy.mutually_broadcastable_shapes(num_shapes=count, max_dims=max_dims, max_side=max_side)
    return drawn.map(lambda each: each.input_shapes)


def tensors(
    shape: Shape | st.SearchStrategy[Shape] | None = None,
    *,
    min_value: float = -3.0,
    max_value: float = 3.0,
    dtype: Any = minigrad.float64,
    device: Any = "cpu",
) -> st.SearchStrategy[minigrad.Tensor]:
    """Tensors that require grad. Zeros, ties and the two limits come up often, since that is where gradients break.

    Values nearer to zero than a millionth of the range are left out: they test underflow rather than calculus.
    """
    if not -np.inf < min_value <= max_value < np.inf:
        raise ValueError(f"min_value and max_value must be finite and in order, but are {min_value} and {max_value}.")
    tiny = 1e-6 * (max_value - min_value) if min_value <= 0 <= max_value else 0
    elements = st.floats(min_value, max_value).map(lambda value: value if abs(value) >= tiny else 0.0)
    arrays = st_numpy.arrays(np.float64, shapes() if shape is None else shape, elements=elements)
    return arrays.map(lambda array: minigrad.tensor(array, dtype=dtype, device=device, requires_grad=True))
