"""The usual gradient check, with one step and fixed tolerances, for callers of gradcheck who choose their own."""

import numpy as np

from minigrad.check._program import Program
from minigrad.check._report import Report
from minigrad.check._tensors import check_program


def check_with_fixed_step(program: Program, eps: float, atol: float, rtol: float) -> Report:
    point, outputs = program.point, len(program.forward(program.point))
    claimed = np.array([program.backward(point, one_hot) for one_hot in np.eye(outputs)])  # [outputs, elements]
    for position in range(len(point)):
        step = eps * (np.arange(len(point)) == position)
        measured = (program.forward(point + step) - program.forward(point - step)) / (2 * eps)
        if not np.allclose(claimed[:, position], measured, rtol=rtol, atol=atol):
            report = check_program(program)
            finding = f"The gradient fails the test with eps={eps}, atol={atol} and rtol={rtol}."
            advice = "Leave those out, and the checker chooses its own. Its verdict:"
            return Report(False, (f"{finding} {advice}", *report._lines), culprit=report.culprit)
    return Report(True, ("The gradient passes.",))
