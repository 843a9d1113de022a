"""The whole check, from a subject to a report. Start reading here."""

import numpy as np

from minigrad.check import _kinks
from minigrad.check._diagnosis import NONFINITE, diagnose
from minigrad.check._jacobian import Comparison, Upstreams, compare
from minigrad.check._probing import NO_ROWS, excerpt, narrow_down, probe
from minigrad.check._report import Report, cannot_tell
from minigrad.check._subject import Input, Subject, largest, precision, subscript

SMALL = 256  # up to this many elements in and out, we can afford the whole Jacobian

RANDOM = (
    "The forward pass gives different outputs for the same inputs, so a change in its output says nothing about its "
    "slope. Seed its random numbers inside the function, or draw them outside and pass them in."
)
ROUGH = (
    "The function may jump or be infinitely steep here, or its rounding may drown the slope. Try other inputs, or "
    "compute in float64 without large offsets."
)


def examine(subject: Subject, fast: bool = False) -> Report:
    """Check every entry of the Jacobian, or random directions through it if it is large or we must be `fast`."""
    random = np.random.default_rng(0)  # our own, so that a report can be reproduced and nobody's stream moves
    with np.errstate(all="ignore"):  # we step outside domains on purpose
        if not subject.scale.any() or not subject.output.size:
            return cannot_tell("There is nothing to check: the inputs or the output hold no finite numbers.")
        if np.isnan(subject.output).any() or not subject.live.any():
            return cannot_tell("The forward pass itself gives NaN or inf. Choose inputs inside its domain.")
        if _is_random(subject):
            return cannot_tell(RANDOM)
        if max(len(subject.point), len(subject.output)) <= SMALL and not fast:
            return _examine_every_element(subject, random)
        return _examine_along_directions(subject, random)


def _is_random(subject: Subject) -> bool:
    """Whether repeats differ by more than rounding; a GPU may add up in a different order each time."""
    output = subject.output[subject.live]
    allowed = 100 * precision(output) * largest(output)
    repeats = 16 if len(subject.point) <= SMALL else 2  # a small dropout mask can come up twice by chance
    return any((abs(subject.forward(subject.point)[subject.live] - output) > allowed).any() for _ in range(repeats))


def _examine_every_element(subject: Subject, random: np.random.Generator) -> Report:
    columns, rows = np.flatnonzero(subject.scale), np.flatnonzero(subject.live)
    comparisons = compare(subject, columns, rows, random)
    kinks = np.concatenate([_kinks.kinked(each) for each in comparisons])

    if wrong := [each for each in comparisons if each.wrong.any()]:
        at_shared_kink = all(_kinks.between_neighbours(subject, each, random) for each in wrong) and not any(
            each.wrong.any() or each.unsure.any()
            for each in compare(_kinks.beside(subject, random), columns, rows, random)
        )
        if not at_shared_kink:
            return _blame(subject, wrong)
        kinks = np.union1d(kinks, np.concatenate([each.columns[each.wrong.any(axis=0)] for each in wrong]))
    elif tie := _kinks.miscounted_tie(subject, kinks, comparisons[0].upstreams):
        return _blame_tie(subject, *tie)

    for each in comparisons:
        if each.unsure.any():
            return cannot_tell(
                f"No step gives a steady slope for {_name(subject, each.columns[each.unsure][0])}. {ROUGH}"
            )
    doubt = max(largest(each.error) for each in comparisons) / (comparisons[0].largest_overall or 1.0)
    lines = [f"The gradient is right: all {len(columns)} elements agree with finite differences{_within(doubt)}."]
    if len(kinks):
        others = f" and {len(kinks) - 1} more" if len(kinks) > 1 else ""
        lines.append(
            f"There is a kink at {_name(subject, kinks[0])}{others}, where backward gives a valid subgradient."
        )
    return Report(True, tuple(lines), _comparison=comparisons[0])


def _examine_along_directions(subject: Subject, random: np.random.Generator, moved: bool = False) -> Report:
    upstreams = Upstreams(NO_ROWS, np.array([subject.random_upstream(random) for _ in range(2)]))
    gradients = np.array([np.where(subject.scale > 0, subject.backward(subject.point, u), 0.0) for u in upstreams])

    if not np.isfinite(gradients).all():
        suspect = int(np.isfinite(gradients).all(axis=0).argmin())
    else:
        probes = probe(subject, upstreams, gradients, random)
        if not moved and any((each.slope.gap > each.slope.error).any() for each in probes):
            # Along a direction, many kinks add up and leave room to hide an error, so step off them.
            return _examine_along_directions(_kinks.beside(subject, random), random, moved=True)
        if probes[-1].excess.max() <= 1:
            doubt = min(each.doubt for each in probes)
            if doubt > 0.02:
                return cannot_tell(f"No step gives a steady slope along a random direction. {ROUGH}")
            lines = [
                f"The gradient is right: along random directions through all {len(subject.point):,} elements, it "
                f"agrees with finite differences{_within(doubt)}."
            ]
            return Report(
                True, tuple(lines + ["The inputs lie on a kink, so it was checked just beside them."] * moved)
            )
        suspect = narrow_down(subject, probes[-1])

    (comparison,) = compare(subject, *excerpt(subject, suspect, random), random)
    if comparison.wrong.any():
        return _blame(subject, [comparison])
    if not moved and np.isfinite(gradients).all():
        return _examine_along_directions(_kinks.beside(subject, random), random, moved=True)
    return cannot_tell(f"It seems wrong near {_name(subject, suspect)}, but no one element is provably so. {ROUGH}")


def _blame(subject: Subject, wrong: list[Comparison]) -> Report:
    comparison, *others = wrong
    fault, cause = diagnose(comparison)
    lines = [headline(comparison.input, fault), _worst_element(subject, comparison), cause]
    if np.isin(comparison.columns[comparison.wrong.any(axis=0)], _kinks.kinked(comparison)).all():
        lines.append("It is wrong only at a kink, where any value between the two sides' slopes would do.")
    if others:
        lines.append(f"Also wrong: {', '.join(each.input.name for each in others)}.")
    return Report(False, tuple(lines), fault, comparison.input.index, _comparison=comparison)


def _blame_tie(subject: Subject, tied: np.ndarray, claimed: float, measured: float) -> Report:
    first = subject.input_at(tied[0])
    lines = (
        headline(first, "other"),
        f"{_name(subject, tied[0])} ties with {_name(subject, tied[1])}. The tied elements' gradients add up to "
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
        f"It is right in float64, but in its own dtype {_name(subject, nonfinite[0])} gets {gradient[nonfinite[0]]}."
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
    element = _name(subject, comparison.columns[column])
    where = (
        f"d output{subscript(rows[row], subject.output_shape)} / d {element}"
        if row < len(rows)
        else f"{element}, with a random incoming gradient"
    )
    value, gap, error = comparison.measured[at], comparison.gap[at], comparison.error[at]
    truth = f"{value - gap:.6g} to {value + gap:.6g}" if gap > error else f"{value * (abs(value) > error) + 0:.6g}"
    return f"Worst: {where}. Backward says {comparison.claimed[at]:.6g}; finite differences say {truth} (±{error:.0e})."


def _name(subject: Subject, position: int) -> str:
    owner = subject.input_at(position)
    return owner.name + owner.element(position)


def _within(doubt: float) -> str:
    return f", measured to about {doubt:.0e} of its size" if 1e-5 < doubt < 1 else ""
