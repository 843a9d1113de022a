"""The usual gradient check, with one step and fixed tolerances, for callers of gradcheck who choose their own."""

from collections.abc import Callable

import numpy as np

from minigrad.check._program import Program
from minigrad.check._report import Report
from minigrad.check._tensors import check_program


def central_difference(function: Callable, point: np.ndarray, direction: np.ndarray, step: float) -> np.ndarray:
    """The slope along a direction. Looking both ways cancels the curve's bend, so the error is of order step²."""
    return (function(point + step * direction) - function(point - step * direction)) / (2 * step)


def numerical_jacobian(function: Callable, point: np.ndarray, step: float) -> np.ndarray:
    """The slopes along each axis in turn, [outputs, elements]."""
    axes = (np.eye(1, len(point), position)[0] for position in range(len(point)))
    return np.stack([central_difference(function, point, axis, step) for axis in axes], axis=1)


def check_with_fixed_step(program: Program, eps: float, atol: float, rtol: float) -> Report:
    point, outputs = program.point, len(program.forward(program.point))
    claimed = np.array([program.backward(point, one_hot) for one_hot in np.eye(outputs)])  # [outputs, elements]
    if claimed.size and not np.allclose(claimed, numerical_jacobian(program.forward, point, eps), rtol, atol):
        report = check_program(program)
        finding = f"The gradient fails the test with eps={eps}, atol={atol} and rtol={rtol}."
        advice = "Leave those out, and the checker chooses its own. Its verdict:"
        return Report(False, (f"{finding} {advice}", *report._lines), culprit=report.culprit)
    return Report(True, ("The gradient passes.",))
