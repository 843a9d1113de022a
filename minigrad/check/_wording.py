"""Putting what was found into words."""

import numpy as np

from minigrad.check._diagnosis import NONFINITE, diagnose
from minigrad.check._jacobian import Comparison
from minigrad.check._kinks import kinked
from minigrad.check._report import Report
from minigrad.check._subject import Input, Subject, largest, subscript

RANDOM = (
    "The forward pass gives different outputs for the same inputs, so a change in its output says nothing about its "
    "slope. Seed its random numbers inside the function, or draw them outside and pass them in."
)


def every_element_passed(subject: Subject, comparisons: list[Comparison], kinks: np.ndarray) -> Report:
    count = sum(len(each.columns) for each in comparisons)
    doubt = max(largest(each.error) for each in comparisons) / (comparisons[0].largest_overall or 1.0)
    agree = "its one element agrees" if count == 1 else f"all {count} elements agree"
    lines = [f"The gradient is right: {agree} with finite differences{_within(doubt)}."]
    if len(kinks):
        where = subject.name(kinks[0]) + (f" and {len(kinks) - 1} more" if len(kinks) > 1 else "")
        lines.append(f"There is a kink at {where}, where backward gives a valid subgradient.")
    return Report(True, tuple(lines), _comparison=comparisons[0])


def directions_passed(subject: Subject, doubt: float, moved: bool) -> Report:
    along = f"along random directions through all {len(subject.point):,} elements"
    lines = [f"The gradient is right: it matches finite differences {along}{_within(doubt)}."]
    if moved:
        lines.append("The inputs lie on a kink, so it was checked just beside them.")
    return Report(True, tuple(lines))


def cannot_tell(reason: str) -> Report:
    return Report(False, ("Cannot tell whether the gradient is right.", reason))


def too_rough(where: str) -> Report:
    return cannot_tell(
        f"No step gives a steady slope {where}. The function may jump or be infinitely steep here, or its rounding "
        "may drown the slope. Try other inputs, or compute in float64 without large offsets."
    )


def blame(subject: Subject, wrong: list[Comparison]) -> Report:
    comparison, *others = wrong
    fault, cause = diagnose(comparison)
    lines = [headline(comparison.input, fault), _worst_element(subject, comparison), cause]
    if np.isin(comparison.columns[comparison.wrong.any(axis=0)], kinked(comparison)).all():
        lines.append("It is wrong only at a kink, where any value between the two sides' slopes would do.")
    if others:
        lines.append(f"Also wrong: {', '.join(each.input.name for each in others)}.")
    return Report(False, tuple(lines), fault, comparison.input.index, _comparison=comparison)


def blame_tie(subject: Subject, tied: np.ndarray, claimed: float, measured: float) -> Report:
    first = subject.input_at(tied[0])
    lines = (
        headline(first, "other"),
        f"{subject.name(tied[0])} ties with {subject.name(tied[1])}. The tied elements' gradients add up to "
        f"{claimed:.6g}, but moving them together gives a slope of {measured:.6g}.",
        "At a tie, give the gradient to one element, or share it out among them.",
    )
    return Report(False, lines, "other", first.index)


def check_overflow(passed: Report, subject: Subject, gradient: np.ndarray) -> Report:
    """Formulas are checked in float64, but one that is right may still overflow in the inputs' own precision."""
    nonfinite = np.flatnonzero(~np.isfinite(gradient) & (subject.scale > 0))
    if not len(nonfinite):
        return passed
    first = subject.input_at(nonfinite[0])
    finding = (
        f"It is right in float64, but in its own dtype {subject.name(nonfinite[0])} gets {gradient[nonfinite[0]]}."
    )
    return Report(False, (headline(first, "nonfinite"), finding, NONFINITE), "nonfinite", first.index)


def mutation_report(deed: str) -> Report:
    cure = "Others still need that array. Work on a copy: write x = x * y for x *= y, and use where for x[mask] = 0."
    return Report(False, (f"The values are right, but {deed} in place (mutates).", cure), "mutates")


def headline(wrong: Input, fault: str) -> str:
    return f"The gradient of {wrong.name} is wrong ({fault})."


def _worst_element(subject: Subject, comparison: Comparison) -> str:
    rows = comparison.upstreams.rows
    distance = np.where(comparison.wrong, np.nan_to_num(abs(comparison.claimed - comparison.measured), nan=np.inf), -1)
    if comparison.wrong[: len(rows)].any():
        distance = distance[: len(rows)]  # an entry of the Jacobian is easier to work out by hand
    at = row, column = np.unravel_index(distance.argmax(), distance.shape)
    element = subject.name(comparison.columns[column])
    where = (
        f"d output{subscript(rows[row], subject.output_shape)} / d {element}"
        if row < len(rows)
        else f"{element}, with a random incoming gradient"
    )
    value, gap, error = comparison.measured[at], comparison.gap[at], comparison.error[at]
    truth = f"{value - gap:.6g} to {value + gap:.6g}" if gap > error else f"{value * (abs(value) > error) + 0:.6g}"
    return f"Worst: {where}. Backward says {comparison.claimed[at]:.6g}; finite differences say {truth} (±{error:.0e})."


def _within(doubt: float) -> str:
    return f", measured to about {doubt:.0e} of its size" if 1e-5 < doubt < 1 else ""
