"""Finding the op to blame.

The chain rule is a theorem, so if every op's rule is right, the whole gradient is. We record the ops of one run with
the values that they saw, and put each through the same check as the model, by itself.
"""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from minigrad.autograd._function import Call as FunctionCall
from minigrad.check._diagnosis import NONFINITE
from minigrad.check._program import Program
from minigrad.check._report import Culprit
from minigrad.check._verdict import examine
from minigrad.core import Observer, Op, Tensor, wrap
from minigrad.core.graph import Node

GRAPH_ATTRIBUTES = {*Node.__annotations__, "saved", "pieces"}  # the rest are the op's options


@dataclass
class Call:
    """All that it takes to run an op again."""

    op: Op
    inputs: list[Tensor]
    options: dict[str, Any]
    site: str

    def rerun(self, *inputs: Tensor) -> Any:
        if not isinstance(self.op, FunctionCall):
            return type(self.op).apply(*inputs, **self.options)
        tensors, constants = iter(inputs), iter(self.op.constants)
        return self.op.function.apply(*(next(tensors if is_one else constants) for is_one in self.op.is_input))

    def check(self, fast: bool) -> Culprit | None:
        report = examine(Program(lambda *inputs: self.rerun(*inputs), self.inputs, parameters=False).subject(), fast)
        if report.wrong_input is None:
            return None
        return self.blame(report.wrong_input, f"By itself it is wrong ({report.fault}). {report._lines[2]}")

    def blame(self, place: int, cause: str) -> Culprit:
        if isinstance(self.op, FunctionCall):
            rule = self.op.function.backward
        else:
            rule = getattr(self.op, self.op._rules(len(self.inputs))[place][0])
        code = inspect.unwrap(rule).__code__
        return Culprit(self.op.title, f"{code.co_filename}:{code.co_firstlineno}", self.site, cause)


class Recorder(Observer):
    """Notes each op as it runs forward, and which of them the gradient then passes through."""

    def __init__(self) -> None:
        self.calls: dict[Op, Call] = {}
        self.visited: list[Call] = []
        self.first_nonfinite: Culprit | None = None

    def after_forward(self, op: Op, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        if op.edges:
            copies = [_snapshot(x).requires_grad_(bool(edge)) for x, edge in zip(inputs, op.edges, strict=True)]
            options = {name: value for name, value in vars(op).items() if name not in GRAPH_ATTRIBUTES}
            self.calls[op] = Call(op, copies, options, _call_site())

    def after_backward(self, op: Op, grads: Mapping[int, Tensor], input_grads: Sequence[Tensor | None]) -> None:
        if call := self.calls.get(op):
            self.visited.append(call)
            for place, grad in enumerate(input_grads):
                if not self.first_nonfinite and grad is not None and op.edges[place] and not grad.isfinite().all():
                    self.first_nonfinite = call.blame(place, f"The first NaN or inf comes from here. {NONFINITE}")

    def culprit(self, fault: str | None) -> Culprit | None:
        if fault == "nonfinite" and self.first_nonfinite:
            return self.first_nonfinite
        return next(filter(None, self._verdicts()), None)

    def _verdicts(self) -> Iterator[Culprit | None]:
        # A bad rule is usually bad wherever it is used, so a quick look at one call of each kind nearly always finds it.
        kinds = {(call.op.title, *map(bool, call.op.edges)): call for call in self.visited}
        yield from (call.check(fast=True) for call in kinds.values())
        yield from (call.check(fast=sum(x.numel() for x in call.inputs) > 16) for call in self.visited)


def _snapshot(tensor: Tensor) -> Tensor:
    return wrap(tensor._array.copy())


def _call_site() -> str:
    """The innermost line of the user's own code that is running, or of a built-in layer if that is the whole model."""
    frame, layer = inspect.currentframe(), ""
    while frame:
        module, place = frame.f_globals.get("__name__", ""), f"{frame.f_code.co_filename}:{frame.f_lineno}"
        if module.partition(".")[0] not in ("minigrad", "numpy", "contextlib"):
            return place
        if module.startswith("minigrad.nn."):
            layer = layer or place
        elif layer and module.startswith("minigrad.check."):
            break
        frame = frame.f_back
    return layer
