"""NumPy or CuPy: the only place that knows which.

Everywhere else an op simply calls `np.exp(x)`. NumPy hands such a call to CuPy when `x` lives on the GPU, so one
source serves both. What that cannot cover is here: making and moving arrays, dtypes, random numbers, threads,
and the few routines that the two libraries spell differently.
"""

from minigrad.backend.devices import CPU, Array, check_range, device, device_of, full, library, move, on_host, to_host
from minigrad.backend.dtypes import dtype, dtype_of
from minigrad.backend.memory import keep_freed_memory
from minigrad.backend.products import abreast, matmul
from minigrad.backend.routines import (
    add_rows,
    column_sum,
    erf,
    keep_where,
    positions_within,
    quiet,
    row_dot,
    row_max,
    row_sum,
    strided,
    total,
)
from minigrad.backend.threads import across_cores, evenly

__all__ = [
    "CPU",
    "Array",
    "abreast",
    "across_cores",
    "add_rows",
    "check_range",
    "column_sum",
    "device",
    "device_of",
    "dtype",
    "dtype_of",
    "erf",
    "evenly",
    "full",
    "keep_freed_memory",
    "keep_where",
    "library",
    "matmul",
    "move",
    "on_host",
    "positions_within",
    "quiet",
    "row_dot",
    "row_max",
    "row_sum",
    "strided",
    "to_host",
    "total",
]
