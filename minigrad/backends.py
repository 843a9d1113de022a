"""PyTorch's switches for TF32, which rounds a matrix product's operands to 10 bits so that tensor cores can run it.

It changes float32 products of two matrices on the GPU, and nothing else. (The array libraries are in `backend`.)
"""

import os

import numpy as np

from minigrad._refusals import missing_names
from minigrad.cuda import is_available

__all__ = ["cuda"]

_precision = "highest" if os.environ.get("CUPY_TF32", "0") == "0" else "high"  # CuPy's own switch sets the default


def get_float32_matmul_precision() -> str:
    return _precision


def set_float32_matmul_precision(precision: str) -> None:
    """With "high" or "medium", the GPU may use TF32. With "highest", the default, it uses all of float32."""
    global _precision
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f"The precision must be 'highest', 'high' or 'medium', but got {precision!r}.")
    if is_available():  # CuPy reads CUPY_TF32 only once, and hands it to this function
        from cupy._core import _routines_linalg as products

        compute_type = products.COMPUTE_TYPE_DEFAULT if precision == "highest" else products.COMPUTE_TYPE_TF32
        products.set_compute_type(np.float32, compute_type)
    _precision = precision


class _MatMul:
    __slots__ = ()  # so that setting any other switch is an error

    @property
    def allow_tf32(self) -> bool:
        return _precision != "highest"

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        if not isinstance(allowed, bool):
            raise TypeError(f"allow_tf32 must be True or False, but got {allowed!r}.")
        set_float32_matmul_precision("high" if allowed else "highest")


class _Cuda:
    __slots__ = ()
    matmul = _MatMul()


cuda = _Cuda()

__getattr__ = missing_names(
    __name__,
    {
        "cudnn": "There is no cuDNN: leave the line out.",
        "mps": "The devices are 'cpu' and, if minigrad.cuda.is_available(), 'cuda'.",
    },
)
