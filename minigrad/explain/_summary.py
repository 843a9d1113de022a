"""What is remembered of a tensor: all of a small one, and the corner and the statistics of a large one."""

import math
from dataclasses import dataclass, field

import numpy as np

from minigrad.backend import to_host
from minigrad.core import Tensor

WHOLE = 64  # elements: up to here every number is kept
CORNER = 16  # rows and columns of a larger tensor
HEADS, TOKENS = 8, 32  # of attention weights


@dataclass(frozen=True, eq=False)
class Summary:
    """A tensor as it was at one moment. `rms` is the root mean square of all its finite elements."""

    shape: tuple[int, ...]
    rms: float
    nans: int
    infinities: int
    _corner: np.ndarray = field(repr=False)  # [rows, columns], with all axes but the last counted as rows

    @property
    def values(self) -> np.ndarray | None:
        """Every element, or None if there are more than 64."""
        return self._corner.reshape(self.shape) if math.prod(self.shape) <= WHOLE else None

    def __str__(self) -> str:
        if self.values is not None and self.values.size <= (4 if len(self.shape) == 1 else 1):
            numbers = ", ".join(f"{number + 0:.4g}" for number in self.values.flat)  # −0 + 0 is 0
            return f"({numbers})" if self.values.size != 1 else numbers
        flaws = "".join(f", {count} {kind}" for count, kind in [(self.nans, "nan"), (self.infinities, "inf")] if count)
        return f"{list(self.shape)} rms {self.rms:.3g}{flaws}"


def summarise(tensor: Tensor) -> Summary:
    array = np.asarray(to_host(tensor._array))
    matrix = array.reshape(math.prod(array.shape[:-1]), array.shape[-1] if array.ndim else 1)
    corner = matrix if array.size <= WHOLE else matrix[:CORNER, :CORNER]
    numbers = array.ravel(order="K").astype(np.promote_types(array.dtype, np.float32), copy=False)
    nans = infinities = 0
    with np.errstate(all="ignore"):
        squares = float(numbers @ numbers)
    if 1e-30 < squares < math.inf:
        rms = math.sqrt(squares / numbers.size)
    else:  # the gradients that matter most have vanished or exploded, and their squares are out of range
        nans, infinities = int(np.isnan(numbers).sum()), int(np.isinf(numbers).sum())
        finite = numbers[np.isfinite(numbers)].astype(float)
        peak = float(np.abs(finite).max(initial=0))
        rms = peak * math.sqrt(np.mean((finite / peak) ** 2)) if peak else 0.0
    return Summary(array.shape, rms, nans, infinities, corner.astype(float))


def heads_of(weights: Tensor) -> np.ndarray:
    """From [..., heads, queries, keys], the first example's first few heads and tokens."""
    array = to_host(weights._array)
    heads = array[(0,) * (array.ndim - 3)] if array.ndim > 2 else array[None]
    return heads[:HEADS, :TOKENS, :TOKENS].astype(float)
