"""Where the time and the memory go, op by op.

with minigrad.profiler.profile() as prof:
    model(x).sum().backward()
print(prof)
"""

from __future__ import annotations

import contextlib
import enum
import sys
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minigrad import cuda
from minigrad._refusals import missing_names, public, refuse
from minigrad.backend import Array
from minigrad.core import Observer, Op, Tensor, mode, walk

__all__ = ["ProfilerActivity", "profile", "record_function"]


class ProfilerActivity(enum.Enum):
    CPU = 0
    CUDA = 2


@dataclass(slots=True)
class _Row:
    """One call, or the sum of all that share a name. The fields have PyTorch's names, and its units: µs and bytes.

    Only a record_function block has rows inside it. Its `self_` figures leave those out.
    """

    key: str
    count: int = 0
    cpu_time_total: float = 0
    self_cpu_time_total: float = 0
    cpu_memory_usage: int = 0
    self_cpu_memory_usage: int = 0


_FIGURES = ("count", "cpu_time_total", "self_cpu_time_total", "cpu_memory_usage", "self_cpu_memory_usage")


class profile(Observer):
    """Time each op that this thread runs inside the block, and each backward rule. Other threads' ops are not seen.

    Times are by the wall clock, and wait for the GPU. Memory is that of the new arrays which outlive the op.
    """

    @public
    def __init__(self, *, activities: Iterable[ProfilerActivity] | None = None, profile_memory: bool = True) -> None:
        if activities is not None and ProfilerActivity.CPU not in (activities := list(activities)):
            refuse(f"profiling the activities {activities}", "Leave them out: one clock covers the CPU and the GPU.")
        self._profile_memory = profile_memory
        self._calls: list[_Row] = []  # in the order in which they ended
        self._begun: dict[object, tuple[float, int]] = {}  # what is running: since when, and how many calls had ended
        self._elapsed: float | None = None

    def __enter__(self) -> Self:
        if self in self._begun or self._elapsed is not None:
            raise RuntimeError("A profile covers one `with` block, on one thread. Make a new profile() for another.")
        self._begin(self)
        return super().__enter__()

    def __exit__(self, *error: object) -> None:
        super().__exit__()
        self._elapsed, _ = self._end(self)
        self._begun.clear()  # of ops that raised

    def before_forward(self, op: Op, inputs: Sequence[Tensor]) -> None:
        self._begin(op)

    def after_forward(self, op: Op, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        span = self._end(op)
        key = f"{op.title} (in backward)" if _in_backward() else op.title
        self._add_op(key, *span, _new_bytes([outputs, getattr(op, "kept", None)], inputs))

    def before_backward(self, op: Op, grads: Mapping[int, Tensor]) -> None:
        self._begin(op)

    def after_backward(self, op: Op, grads: Mapping[int, Tensor], input_grads: Sequence[Tensor | None]) -> None:
        self._add_op(f"{op.title}Backward", *self._end(op), _new_bytes(input_grads, grads.values()))

    def _begin(self, what: object) -> None:
        self._begun[what] = _now(), len(self._calls)

    def _end(self, what: object) -> tuple[float, int]:
        """How long it took, and where the calls that it made begin."""
        start, first_inner = self._begun.pop(what)
        return _now() - start, first_inner

    def _add_op(self, key: str, elapsed: float, first_inner: int, memory: int) -> None:
        """The ops that a rule or a Function runs are part of it, so its row takes the place of theirs."""
        self._calls[first_inner:] = [_Row(key, 1, elapsed, elapsed, memory, memory)]

    def _add_block(self, key: str, elapsed: float, first_inner: int) -> None:
        inner = _sum(key, self._calls[first_inner:])
        self._calls.append(_Row(key, 1, elapsed, elapsed - inner.self_cpu_time_total, inner.self_cpu_memory_usage))

    @public
    def key_averages(self) -> _Rows:
        """A row for each name, in the order in which they first ended."""
        if self._elapsed is None:
            raise RuntimeError("The profile is not finished. Read it after its `with` block.")
        by_key: dict[str, list[_Row]] = {}
        for call in self._calls:
            by_key.setdefault(call.key, []).append(call)
        return _Rows([_sum(key, calls) for key, calls in by_key.items()], self._elapsed, self._profile_memory)

    def __str__(self) -> str:
        return "<unfinished profile>" if self._elapsed is None else self.key_averages().table("self_cpu_time_total", -1)


@contextlib.contextmanager
def record_function(name: str) -> Iterator[None]:
    """Give a block, or a decorated function, a row of its own: the optimiser's step, say, which runs no ops."""
    profiles, block = [each for each in mode.observers if isinstance(each, profile)], object()
    for each in profiles:
        each._begin(block)
    try:
        yield
    finally:
        for each in profiles:
            each._add_block(name, *each._end(block))


class _Rows(list[_Row]):
    def __init__(self, rows: list[_Row], elapsed: float, with_memory: bool) -> None:
        super().__init__(rows)
        self._elapsed, self._with_memory = elapsed, with_memory

    @public
    def table(self, sort_by: str | None = None, row_limit: int = 100) -> str:
        """The rows as text, with the largest `sort_by` first. A `row_limit` of -1 shows them all."""
        if sort_by is not None and sort_by not in _FIGURES:
            refuse(f"sorting by {sort_by!r}", f"Use one of {', '.join(_FIGURES)}. They cover the GPU too.")
        rows = sorted(self, key=lambda row: getattr(row, sort_by), reverse=True) if sort_by else self
        shown = rows if row_limit < 0 else rows[:row_limit]
        heading = ["Name", "Calls", "Self %", "Self ms", "Total ms", "µs a call", "Memory kB"]
        cells = [line if self._with_memory else line[:-1] for line in [heading, *map(self._cells, shown)]]
        width = max(len(name) for name, *_ in cells)
        lines = [name.ljust(width) + "".join(figure.rjust(12) for figure in figures) for name, *figures in cells]
        if len(shown) < len(rows):
            lines.append(f"… and {len(rows) - len(shown)} more")
        outside = 1 - sum(row.self_cpu_time_total for row in self) / self._elapsed
        footer = f"The block took {self._elapsed / 1000:,.3f} ms, {outside:.1%} of it outside this thread's rows."
        return "\n".join([*lines, footer])

    def _cells(self, row: _Row) -> list[str]:
        return [
            row.key,
            f"{row.count:,}",
            f"{row.self_cpu_time_total / self._elapsed:.1%}",
            f"{row.self_cpu_time_total / 1000:,.3f}",
            f"{row.cpu_time_total / 1000:,.3f}",
            f"{row.cpu_time_total / row.count:,.1f}",
            f"{row.cpu_memory_usage / 1000:,.1f}",
        ]

    def __str__(self) -> str:
        return self.table()


def _sum(key: str, rows: Sequence[_Row]) -> _Row:
    return _Row(key, *[sum(getattr(row, figure) for row in rows) for figure in _FIGURES])


def _now() -> float:
    """Microseconds. A GPU works behind the program's back, so first let it finish what it has been given."""
    if "cupy" in sys.modules and cuda.is_available():
        cuda.synchronize()
    return time.perf_counter_ns() / 1000


def _in_backward() -> bool:
    """Outside the rules, the walk runs ops too: in hooks, to recompute a checkpoint, and to fill `.grad`."""
    return any(frame.f_globals is vars(walk) for frame, _ in traceback.walk_stack(None))


def _new_bytes(made: Any, given: Iterable[Tensor]) -> int:
    """The size of the arrays in `made`, but for views of the given tensors and of one another."""
    seen, total = [tensor._array for tensor in given], 0
    for array in _arrays_in(made):
        if not any(type(other) is type(array) and np.may_share_memory(array, other) for other in seen):
            seen.append(array)
            total += array.nbytes
    return total


def _arrays_in(value: Any) -> Iterator[Array]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _arrays_in(item)
    elif isinstance(value, Tensor):
        yield value._array
    elif hasattr(value, "nbytes"):
        yield value


__getattr__ = missing_names(
    __name__,
    {
        "schedule": "Run a few steps to warm up, then put profile() around those that you want to see.",
        "tensorboard_trace_handler": "Use print(prof), or the rows of prof.key_averages().",
    },
)
