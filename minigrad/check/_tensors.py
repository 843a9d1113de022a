"""Checking functions and modules written with minigrad or PyTorch."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from minigrad.check._localise import Recorder
from minigrad.check._program import Program
from minigrad.check._report import Report
from minigrad.check._verdict import examine
from minigrad.check._wording import check_overflow, mutation_report

NO_CULPRIT = (
    "Every op's own rule is right, so look between the ops: for a detach(), .data, item() or no_grad that cuts the "
    "graph, a hook that changes a gradient, or two kinks that cancel, as in relu(x) - relu(-x) at 0."
)


def check(function_or_module: Callable[..., Any], *inputs: Any) -> Report:
    """Check the gradients of a function, module or custom Function, written with minigrad or PyTorch.

    It checks every parameter that the function uses, and the inputs that require grad, or all floating-point inputs
    if none does. Inputs, parameters, `.grad`s, buffers and random state are left as they were.
    """
    function = function_or_module
    if isinstance(function, type) and hasattr(function, "apply") and hasattr(function, "backward"):
        function = function.apply
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"check runs the function itself: write check(model, x), not check({function!r:.40}, ...).")
    return check_program(Program(function, inputs))


def check_program(program: Program, fast: bool = False) -> Report:
    finite = np.isfinite(program.forward(program.point))
    as_given = program.backward(program.point, finite * 1.0)
    program.widen()
    subject = program.subject()
    report = examine(subject, fast)
    if report.ok and finite.all():
        report = check_overflow(report, subject, as_given)
        program.wide &= report.ok  # an overflow has to be looked for in the dtype that it happens in
    if report.ok and program.mutates:
        return mutation_report("backward changes the incoming gradient")
    # An op that carries a sliver of the gradient can be wrong unnoticed, so a model that passes is searched too.
    if report.fault or (report.ok and program.wide and not program.bare):
        return _with_culprit(report, program, subject.random_upstream(np.random.default_rng(0)))
    return report


def _with_culprit(report: Report, program: Program, upstream: np.ndarray) -> Report:
    with Recorder() as recorder:
        program.backward(program.point, upstream)
    culprit = recorder.culprit(report.fault)
    if culprit and report.ok:
        return Report(
            False, ("The gradient is nearly right, but one op's share of it is wrong.",), culprit.fault, culprit=culprit
        )
    if culprit:  # its cause replaces the third line, the guess made from the whole model's numbers
        return replace(report, culprit=culprit, _lines=report._lines[:2] + report._lines[3:])
    if recorder.visited and not report.ok:  # PyTorch's ops are out of our sight
        return replace(report, _lines=(*report._lines, NO_CULPRIT))
    return report
