"""Putting every core to work on one large op.

NumPy runs only matrix products on several cores, through BLAS, whose threads then spin while they wait for the next
one, and so keep the cores from everything else. Here an op borrows those cores instead: it cuts its arrays into
blocks, and Python threads work through them, each with BLAS held to one thread. NumPy computes without the GIL.

As many threads work as BLAS was allowed, so OMP_NUM_THREADS and threadpoolctl govern these too.
"""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from minigrad.backend.devices import Array

Result = TypeVar("Result")

BLOCK = 2**16  # elements: they fit the cache, and are worth waking a thread for
_SMALL_PRODUCT = 2**19  # multiplications: BLAS leaves its threads asleep for fewer
_PRODUCT_BLOCK = 2**22  # multiplications that are worth waking a thread for

_borrowing = threading.Lock()


def in_blocks(work: Callable[..., Result], *arrays: Array, intact: int = 1, size: int = 0) -> list[Result]:
    """Call `work` on matching blocks of the arrays, side by side, and list the results in order.

    The last `intact` axes are never cut. An array that broadcasts along the axis that is cut goes whole to each call.
    `size` is the amount of work in elements, if not that of the first array. The blocks do not depend on the number
    of threads, and so neither does the rounding of a sum over them.
    """
    first = arrays[0]
    count = -(-(size or first.size) // BLOCK)
    if count < 2 or type(first) is not np.ndarray:
        return [work(*arrays)]
    axis = next((axis for axis in range(-first.ndim, -intact) if first.shape[axis] > 1), None)
    if axis is None:
        return [work(*arrays)]

    def work_on(part: slice) -> Result:
        key = (..., part, *[slice(None)] * (-1 - axis))
        return work(*[x if x is None or x.ndim < -axis or x.shape[axis] == 1 else x[key] for x in arrays])

    return _share(work_on, evenly(first.shape[axis], count + count % 2))


def matmul(a: Array, b: Array) -> Array:
    """a @ b. Each thread computes some of the result's rows, or columns, or matrices."""
    multiplications = a.size * b.shape[-1]
    if multiplications < _SMALL_PRODUCT and type(a) is np.ndarray and a.ndim == b.ndim == 2 and len(b) > 1:
        return a.dot(b)  # quicker to start than @, but it may take 0 × ∞ for 0 if there is nothing to sum
    if (
        multiplications < _SMALL_PRODUCT
        or type(a) is not np.ndarray
        or a.shape[-2] == 1
        or a.shape[:-2] != b.shape[:-2]
    ):
        return a @ b
    out = np.empty((*a.shape[:-1], b.shape[-1]), a.dtype)
    count = min(_threads(), 1 + multiplications // _PRODUCT_BLOCK)
    if a.ndim > 2:
        in_blocks(np.matmul, a, b, out, intact=2, size=count * BLOCK)
    elif len(a) >= b.shape[1]:
        _share(lambda rows: np.matmul(a[rows], b, out[rows]), evenly(len(a), count))
    else:
        _share(lambda columns: np.matmul(a, b[:, columns], out[:, columns]), evenly(b.shape[1], count))
    return out


def evenly(length: int, count: int) -> list[slice]:
    """Cut range(length) into `count` slices of nearly one size, or into fewer if some would be empty."""
    count = max(1, min(count, length))
    return [slice(*ends) for ends in itertools.pairwise(length * i // count for i in range(count + 1))]


def _share(work: Callable[[slice], Result], parts: Sequence[slice]) -> list[Result]:
    """[work(part) for part in parts], on the cores that BLAS may use, unless another op has borrowed them."""
    if _threads() == 1 or not _borrowing.acquire(blocking=False):
        return [work(part) for part in parts]
    allowed = {blas: blas.get_num_threads() for blas in _blas()}
    try:
        for blas in allowed:
            blas.set_num_threads(1)
        return _side_by_side(work, parts, min(len(parts), *allowed.values()))
    finally:
        for blas, threads in allowed.items():
            blas.set_num_threads(threads)
        _borrowing.release()


def _side_by_side(work: Callable[[slice], Result], parts: Sequence[slice], threads: int) -> list[Result]:
    """Each thread, this one too, takes the next part that is left. So a helper that is slow to wake delays nobody."""
    numbers = itertools.count()
    results: list[Any] = [None] * len(parts)
    finished: SimpleQueue[BaseException | None] = SimpleQueue()

    def take_parts() -> None:
        while (number := next(numbers)) < len(parts):
            try:
                results[number] = work(parts[number])
                finished.put(None)
            except BaseException as error:
                finished.put(error)

    for helper in range(threads - 1):
        _inbox(helper).put(take_parts)
    take_parts()
    for error in filter(None, [finished.get() for _ in parts]):
        raise error
    return results


def _threads() -> int:
    return min([blas.get_num_threads() for blas in _blas()], default=1)


@functools.cache
def _blas() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@functools.cache
def _inbox(helper: int) -> SimpleQueue[Callable[[], None]]:
    """Start a thread that calls whatever it is sent. A ThreadPoolExecutor takes three times as long to hand over."""
    inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def serve() -> None:
        np.seterr(all="ignore")
        while True:
            inbox.get()()

    threading.Thread(target=serve, name=f"minigrad-{helper}", daemon=True).start()
    return inbox


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inbox.cache_clear)  # threads do not survive a fork
