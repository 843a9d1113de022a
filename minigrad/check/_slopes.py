"""Measuring a derivative, and how far to trust the measurement.

The quotient (f(x + h) - f(x)) / h is wrong in two ways. The curve bends, which costs about h f''/2, so h should be
small. And f is rounded, which costs about noise / h, so h should be large. No one step suits every function, so we
try a ladder of steps. Where neighbouring rungs agree both errors are small, and how well they agree says how small.

Every table here is [rungs, outputs], with the coarsest step first. Each output picks its own rung.
"""

from typing import NamedTuple

import numpy as np

RATIO = 3.3  # between rungs; not a power of two, which would make every rung round in the same way
WITNESSES = 3  # the finest rungs are never chosen: they are there to show the noise


class Slope(NamedTuple):
    """The derivative lies within `error` of `value`. At a kink, the two sides' slopes are `value` ± `gap`."""

    value: np.ndarray
    error: np.ndarray
    gap: np.ndarray
    step: np.ndarray  # the rung that it was read from


def ladder(coarsest: float, finest: float) -> list[float]:
    """The powers of RATIO between two steps. All ladders share these rungs, so no step is evaluated twice."""
    top, bottom = np.log([coarsest, finest]) / np.log(RATIO)
    return [RATIO**power for power in range(int(np.floor(top)), int(np.floor(bottom)) - 1, -1)]


def read_slope(steps: np.ndarray, ahead: np.ndarray, behind: np.ndarray, rounding: np.ndarray) -> Slope:
    """The slope, from the changes f(x + h) - f(x) and f(x - h) - f(x). They are NaN outside f's domain."""
    steps = steps[:, None]
    noise = np.maximum(rounding, _stair_height(steps, ahead, behind))
    ahead, behind = _unless_vertical(ahead), _unless_vertical(behind)

    # By Taylor's theorem a one-sided quotient errs by a h + b h² + ..., and in the central one the odd powers cancel.
    right, right_error, right_step = _best_rung(ahead / steps, steps, noise, cancel=(1, 2))
    left, left_error, left_step = _best_rung(behind / -steps, steps, noise, cancel=(1, 2))
    central, central_error, step = _best_rung((ahead - behind) / (2 * steps), steps, noise, cancel=(2,))

    # The central quotient is the most exact, but at a kink it is merely the average of two slopes.
    smooth = (
        (abs(right - left) <= right_error + left_error)
        & (abs(central - right) <= central_error + right_error)
        & (abs(central - left) <= central_error + left_error)
    )
    # At the edge of a domain only one side exists, and fmin and fmax pass over the other's NaN.
    low, high = np.fmin(left, right), np.fmax(left, right)
    return Slope(
        value=np.where(smooth, central, (low + high) / 2),
        error=np.where(smooth, central_error, np.fmax(left_error, right_error)),
        gap=np.where(smooth, 0.0, (high - low) / 2),
        step=np.where(smooth, step, np.fmin(left_step, right_step)),
    )


def _best_rung(
    quotients: np.ndarray, steps: np.ndarray, noise: np.ndarray, cancel: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each output's most exact estimate, with its error and its step; NaN where there is none."""
    for power in cancel:
        # Richardson: if q(h) = slope + c hᵖ, then two rungs are two equations, and we solve them for the slope.
        weight = RATIO**power
        quotients, steps = (weight * quotients[1:] - quotients[:-1]) / (weight - 1), steps[1:]

    disagreement = abs(np.diff(quotients, axis=0))  # of each rung with the next finer one
    # Times the step, it is in f's own units. Noise that shows at a finer step is there at this one too, so a rung
    # whose neighbour agrees with it by luck is still charged for it.
    noise = np.fmax(noise, _onwards(np.fmax, disagreement * steps[1:]))
    errors = 2 * disagreement + 4 * noise / steps[:-1]
    values, errors = quotients[: -1 - WITNESSES], errors[:-WITNESSES]

    # Seen from far enough away, tanh is flat and x + sin(x) is straight. A derivative is a limit, so a coarse rung
    # counts only if every finer one leaves room for it.
    floor, ceiling = _onwards(np.fmax, values - errors), _onwards(np.fmin, values + errors)
    credible = (values + errors >= floor) & (values - errors <= ceiling)
    best = np.where(credible, errors, np.inf).argmin(axis=0)
    outputs = np.arange(len(best))
    exists = np.where(credible[best, outputs], 1.0, np.nan)
    return exists * values[best, outputs], exists * errors[best, outputs], exists * steps[best, 0]


def _onwards(extreme: np.ufunc, table: np.ndarray) -> np.ndarray:
    """For each rung, the extreme over it and all finer rungs."""
    return extreme.accumulate(table[::-1], axis=0)[::-1]


def _stair_height(steps: np.ndarray, ahead: np.ndarray, behind: np.ndarray) -> np.ndarray:
    """The rounding hidden inside f, as when it works in float32, or adds 1e9 and takes it away again.

    Close up, such an f is a staircase. Fine steps stay on one stair and agree perfectly on a slope of zero, so the
    height of a stair has to be counted as noise. It is the smallest move that f makes.
    """
    moves = np.nan_to_num(abs(np.stack([ahead, behind])))  # [sides, rungs, outputs]
    first_moves = moves.min(axis=1, where=moves > 0, initial=np.inf)  # [sides, outputs]
    height = first_moves.max(axis=0, where=np.isfinite(first_moves), initial=0)
    flat = (moves[:, -1] == 0).any(axis=0)
    # The stairs of `floor` are meant: they are too tall to be rounding, next to what a moderate step does.
    low = height < 1e-4 * moves.max(where=steps <= max(1, steps[0, 0] / 100), initial=0)
    # ReLU's flat side is meant too. It goes on for ever, as a saturated sigmoid's does, but it ends abruptly.
    slopes = moves / steps
    gradual = slopes.min(axis=(0, 1), where=moves > 0, initial=np.inf) < 1e-3 * slopes.max(axis=(0, 1))
    return np.where(flat & low & (np.isfinite(first_moves).all(axis=0) | gradual), height, 0.0)


def _unless_vertical(changes: np.ndarray) -> np.ndarray:
    """NaN for a side that has no slope, because f jumps there, or sets off vertically as √x does from 0."""
    finest = changes[-8:]
    shrinkage = finest[1:] / finest[:-1]  # 1 / RATIO wherever there is a slope
    steady = (shrinkage > 1.2 / RATIO).all(axis=0) & (np.ptp(shrinkage, axis=0) < 1e-3)
    # One flipped bit of rounding is a steady jump too, but a tiny one.
    visible = abs(finest[0]) > 1e-6 * np.fmax.reduce(abs(changes), axis=0) + 1e-12
    return np.where(steady & visible, np.nan, changes)
